#pragma once

#include "senary/sys/event_loop.hpp"
#include "senary/sys/spawn.hpp"

namespace senary::init {

/// A child of init that carries output, such as the catch-all logger. It is restarted if it dies, and it outlives
/// everything that might write to it.
class Helper {
 public:
  Helper(EventLoop& loop, std::string name, SpawnRequest request, Callback on_start = {});

  Result<> start();
  /// 0 while it is not running.
  pid_t pid() const { return pid_; }
  /// Its next exit is its last.
  void expect_exit();
  /// Turns the loop until it has exited, or kills it at the deadline.
  void await_exit(Instant deadline);

 private:
  void restart();

  EventLoop& loop_;
  std::string name_;
  SpawnRequest request_;
  Callback on_start_;
  pid_t pid_ = 0;
  bool restarts_ = true;
  Timer timer_;
};

}  // namespace senary::init
