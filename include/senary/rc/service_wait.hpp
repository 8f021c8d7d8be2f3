#pragma once

#include "senary/client/waiting.hpp"
#include "senary/sys/event_loop.hpp"

namespace senary::rc {

/// A Waiter on an event loop.
class ServiceWait {
 public:
  ServiceWait(EventLoop& loop, ServiceDir service);

  /// Starts listening, then sends `letters`. `on_end` is called once, from the loop, with `pending` at the deadline.
  /// A wait for a start also fails if the supervisor finds that `run` cannot be started at all.
  Result<> start(std::string_view letters, Goal goal, Instant deadline, std::function<void(Progress)> on_end);
  /// Gives a wait that has ended at its deadline more time.
  void resume(Instant deadline, std::function<void(Progress)> on_end);
  void cancel();

  const ServiceDir& service() const { return service_; }

 private:
  void update();
  void arm(Instant soonest);

  ServiceDir service_;
  std::optional<Waiter> waiter_;
  bool wants_start_ = false;
  Instant deadline_ = never;
  Instant began_;
  std::function<void(Progress)> on_end_;
  Watch watch_;
  Timer timer_;
};

/// Why a service is not ready, or not running, as far as its files tell. It may be empty.
std::string trouble_of(const ServiceDir& service);

}  // namespace senary::rc
