#include "senary/rc/service_wait.hpp"

#include <algorithm>

namespace senary::rc {

ServiceWait::ServiceWait(EventLoop& loop, ServiceDir service, bool crash_fails)
    : service_(std::move(service)),
      crash_fails_(crash_fails),
      watch_(loop, [this] { update(); }),
      timer_(loop, [this] { update(); }) {}

Result<> ServiceWait::start(std::string_view letters, Goal goal, Instant deadline,
                            std::function<void(Progress)> on_end) {
  cancel();
  began_on_wall_ = wall_now();
  waiter_.emplace(TRY(Waiter::start(service_, goal)));
  if (!letters.empty()) TRY(service_.send(letters));
  wants_start_ = goal == Goal::up || goal == Goal::ready;
  began_ = now();
  resume(deadline, std::move(on_end));
  return {};
}

void ServiceWait::resume(Instant deadline, std::function<void(Progress)> on_end) {
  deadline_ = deadline;
  on_end_ = std::move(on_end);
  const bool is_over = waiter_->progress() != Progress::pending;
  if (!is_over && waiter_->fd() >= 0) best_effort(watch_.start(waiter_->fd()));
  arm(is_over ? now() : never);
}

void ServiceWait::arm(Instant soonest) {
  // No event announces a failed spawn, so the history is looked at, ever less often.
  const Duration look_in = watch_.active() ? std::clamp<Duration>(now() - began_, 100ms, 5s) : 10ms;
  timer_.set(std::min({soonest, deadline_, wants_start_ || !watch_.active() ? now() + look_in : never}));
}

void ServiceWait::cancel() {
  watch_.stop();
  timer_.set(never);
  waiter_.reset();
}

bool ServiceWait::start_has_failed() const {
  // Until the supervisor has read the command, the history is that of an earlier attempt.
  if (now() - began_ >= 100ms && service_.history().cannot_start &&
      (crash_fails_ || service_.settings().absent("restart-limit")))
    return true;
  if (!crash_fails_) return false;
  const Status status = service_.status().ignoring_error();
  return status.pid == 0 && status.want_up && status.changed_at > began_on_wall_ &&
         !service_.deaths().ignoring_error().empty() && (service_.history().crashes > 0 || !service_.under_senary());
}

void ServiceWait::update() {
  waiter_->update();
  Progress progress = waiter_->progress();
  if (progress == Progress::pending && wants_start_ && start_has_failed()) progress = Progress::failed;
  if (progress == Progress::pending && now() < deadline_) return arm(never);
  watch_.stop();
  timer_.set(never);
  if (progress != Progress::pending) waiter_.reset();
  std::exchange(on_end_, nullptr)(progress);
}

std::string trouble_of(const ServiceDir& service) {
  const History history = service.history();
  const auto status = service.status();
  if (history.cannot_start || history.skipped || !status) return history.problem;
  const std::string last_exit = describe_exit(status->wait_status);
  if (!history.gave_up.empty()) return text("it ended with {}, and {}", last_exit, history.gave_up);
  if (history.crashes > 1) return text("it keeps dying, last with {}", last_exit);
  const bool has_crashed =
      history.crashes > 0 || (!service.under_senary() && !status->up() && !service.deaths().ignoring_error().empty());
  return has_crashed
             ? text("it ended with {}; {}", last_exit, status->want_up ? "it will be restarted" : "it stays down")
             : history.problem;
}

}  // namespace senary::rc
