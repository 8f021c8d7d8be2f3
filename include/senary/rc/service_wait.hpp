#pragma once

#include "senary/client/waiting.hpp"
#include "senary/sys/event_loop.hpp"

namespace senary::rc {

/// A Waiter on an event loop.
class ServiceWait {
 public:
  /// With `crash_fails`, a wait for a start fails once the service has died unasked.
  ServiceWait(EventLoop& loop, ServiceDir service, bool crash_fails = false);

  /// Starts listening, then sends `letters`. `on_end` is called once, from the loop, with `pending` at the deadline.
  /// A wait for a start also fails if the supervisor finds that `run` cannot be started at all.
  Result<> start(std::string_view letters, Goal goal, Instant deadline, std::function<void(Progress)> on_end);
  /// Gives a wait that has ended at its deadline more time.
  void resume(Instant deadline, std::function<void(Progress)> on_end);
  void cancel();

  const ServiceDir& service() const { return service_; }

 private:
  void update();
  bool start_has_failed() const;
  void arm(Instant soonest);

  ServiceDir service_;
  bool crash_fails_;
  std::optional<Waiter> waiter_;
  bool wants_start_ = false;
  Instant deadline_ = never;
  Instant began_;
  WallTime began_on_wall_;
  std::function<void(Progress)> on_end_;
  Watch watch_;
  Timer timer_;
};

/// Why a service is not ready, or not running, as far as its files tell. It may be empty.
std::string trouble_of(const ServiceDir& service);

}  // namespace senary::rc
