#pragma once

#include "senary/sys/event_loop.hpp"
#include "senary/sys/strings.hpp"

namespace senary::init {

/// The container's CMD. It runs in a process group that the caller leads, so that it is apart from init and can still
/// start a session. On a terminal that is the foreground group.
class MainCommand {
 public:
  explicit MainCommand(EventLoop& loop) : loop_(loop) {}

  /// If it cannot start, that is reported and counts as an exit with 126 or 127.
  void start(const Strings& command, FdView directory);
  bool running() const { return pid_ != 0; }
  bool has_started() const { return running() || exit_code_; }
  std::optional<int> exit_code() const { return exit_code_; }

  void signal(int number) const;
  /// Call on SIGCHLD: no shell is there to resume a CMD that Ctrl-Z has suspended.
  void resume_if_suspended() const;
  /// The caller returns to init's process group, and gives that the terminal back.
  void leave_group();

 private:
  EventLoop& loop_;
  pid_t pid_ = 0;
  std::optional<int> exit_code_;
  pid_t init_group_ = 0;
  int terminal_ = -1;
};

}  // namespace senary::init
