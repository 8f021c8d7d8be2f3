#include "senary/control/mover.hpp"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <climits>

#include "senary/sys/directory.hpp"
#include "senary/sys/report.hpp"
#include "senary/sys/signals.hpp"

namespace senary::control {
namespace {

using Goal = Order::Goal;

/// When the first look is due if an event is expected, and the longest time between looks with and without events.
constexpr Millis first_idle_look = 100ms;
constexpr Millis slowest_look = 2s;
constexpr Millis slowest_look_without_events = 10ms;
constexpr Millis slowest_ready_poll = 100ms;
/// A control FIFO that someone floods is never empty. Its supervisor has long since read our letters by then.
constexpr Millis delivery_timeout = 2s;
/// The wish may lag behind the letters for this long, since a status that cannot be written is retried.
constexpr Millis publication_timeout = 1s;
/// Under stock s6, a run that looked as if it was stopping and outlasts this was merely started with `s6-svc -o`.
constexpr Millis stock_stop_timeout = 5s;
/// How long a failed start waits for `finish`, which decides whether there will be a restart.
constexpr Millis finish_timeout = 500ms;

bool is_about_supervision(Goal goal) { return goal == Goal::supervised || goal == Goal::released; }

}  // namespace

size_t most_moves() {
  constexpr int per_move = 4;
  constexpr int for_passing_work = 16;
  const int unused = raise_descriptor_limit() - static_cast<int>(open_descriptors().size());
  return static_cast<size_t>(std::max((unused - for_passing_work) / per_move, 1));
}

bool takes_commands(const ServiceDir& service) { return service.send("") && exists(service.fd(), "supervise/status"); }

Move::Move(const ServiceDir& service, Order order, Listener listener)
    : service_(&service), order_(std::move(order)), listener_(std::move(listener)), sent_at_(now()) {}

Result<Move> Move::begin(const ServiceDir& service, Order order) {
  const Goal goal = order.goal;
  // Without room for a FIFO, or the right to make one, looking now and then has to do.
  Move move(service, std::move(order), service.listen().ignoring_error());
  auto status = service.status();
  if (!status && !is_about_supervision(goal) && !is_absent(status) && !is_transient(status.error().code))
    return status.error();
  const Status before = move.before_ = std::move(status).ignoring_error();
  if (before.up()) move.last_group_ = before.pid;
  if (goal == Goal::up) {
    move.notifies_ = service.notifies_readiness();
    move.has_old_run_ = *move.order_.letters != '\0' && (before.pid != 0 || !before.ready);
  }
  const auto sent = move.send(move.order_.letters);
  if (sent.failed_with(ENXIO) && goal != Goal::up) {
    move.outcome_ = Outcome::reached;
    move.last_group_ = 0;
  } else if (!sent) {
    return sent.error();
  }
  const bool expects_event = move.delivery_ == Delivery::sent && (goal == Goal::up) == (before.pid == 0);
  if (expects_event) move.look_interval_ = first_idle_look;
  move.schedule_look();
  if (move.delivery_ == Delivery::done) move.next_look_ = now();
  return move;
}

Result<> Move::send(const char* letters) {
  if (*letters == '\0') return {};
  auto control = write_control(service_->fd(), "supervise/control", letters);
  if (control.failed_with(ENXIO) || control.failed_with(ENOENT)) control = Error{ENXIO, "supervisor not listening"};
  if (!control) return within("unable to control " + service_->path(), control.error());
  control_ = std::move(*control);
  awaits_run_ = order_.goal == Goal::up;
  delivery_ = Delivery::sent;
  sent_at_ = now();
  look_interval_ = 1ms;
  return {};
}

Outcome Move::wait(Instant until) {
  while (outcome_ == Outcome::pending) {
    wait_for(listener_.fd(), POLLIN, std::min(next_look_, until));
    update();
    if (now() >= until) break;
  }
  return outcome_;
}

void Move::update() {
  if (outcome_ != Outcome::pending) return;
  const std::string events = listener_.take();
  for (const char letter : events) take_event(letter);
  if (events.empty()) advance_delivery();
  if (is_about_supervision(order_.goal)) {
    outcome_ = judge_supervision();
  } else {
    outcome_ = order_.goal == Goal::up ? judge_start() : judge_stop();
  }
  if (outcome_ != Outcome::pending) return;
  if (events.empty() && !is_about_supervision(order_.goal) && !service_->supervised().value_or(true)) {
    outcome_ = order_.goal == Goal::up ? Outcome::failed : Outcome::reached;
  } else if (now() >= order_.kill_at) {
    order_.kill_at = never;
    if (!order_.kill_warning.empty()) report::warning("{}", order_.kill_warning);
    // Before 2.13, s6 knows only `k`, which leaves the group alone.
    best_effort(send("dkK"));
  } else if (now() >= order_.deadline) {
    outcome_ = Outcome::timed_out;
  }
  // A supervisor takes and drops its lock a moment apart from the event that says so.
  if (events.find_first_of({event::supervised, event::released}) != std::string::npos) look_interval_ = 1ms;
  schedule_look();
}

void Move::take_event(char letter) {
  if (letter == event::up) has_old_run_ = has_given_up_ = awaits_run_ = false;
  // A status is written before its events are sent, so those of an end that we have read of may still come.
  if (awaits_run_ && !has_old_run_) return;
  has_given_up_ = has_given_up_ || letter == event::failed_for_good;
  if (has_old_run_) return;
  has_risen_ = has_risen_ || letter == (notifies_ ? event::ready : event::up);
  has_fallen_ = has_fallen_ || letter == event::died;
}

/// A supervisor acts on what it has read before it reads again. So once a harmless second letter, written after ours
/// were taken, has been taken too, the status shows their effect.
void Move::advance_delivery() {
  if (delivery_ == Delivery::done) return;
  if (now() >= sent_at_ + delivery_timeout && unread_bytes(control_) > PIPE_BUF / 2) delivery_ = Delivery::done;
  if (unread_bytes(control_) > 0) return;
  const bool has_probed = delivery_ == Delivery::sent && write(control_.get(), "z", 1) == 1;
  delivery_ = has_probed ? Delivery::probed : Delivery::done;
  if (!has_probed) return;
  look_interval_ = 1ms;
  // A move that is waited for after slower ones gets its first look late, and may well have reached its goal.
  if (now() >= order_.deadline) order_.deadline = now() + first_idle_look;
}

Outcome Move::judge_start() {
  const bool needs_trial = !notifies_ && order_.trial > 0ms;
  if (has_risen_ && !needs_trial && !order_.is_ready) return Outcome::reached;
  // Without an event, the files may still tell of an earlier attempt.
  const bool has_news = !has_old_run_ && (has_risen_ || has_fallen_ || has_given_up_);
  if (delivery_ != Delivery::done && !has_news) return Outcome::pending;
  const Instant trial_end = std::exchange(trial_ends_at_, never);
  const auto seen = observe(*service_);
  if (!seen) return Outcome::pending;
  const Status& status = seen->status;
  if (status.up()) last_group_ = status.pid;
  if (const auto outcome = has_old_run_ ? judge_old_run(*seen) : std::nullopt) return *outcome;

  const Diagnosis found = judge(*seen, wall_now());
  if (found.state == State::skipped) return Outcome::skipped;
  if (found.state == State::done) return Outcome::reached;
  // With no command of ours, any death counts, since it may have come before we listened.
  const bool has_run = *order_.letters == '\0' ? seen->has_died() : status.changed_at != before_.changed_at;
  has_fallen_ = has_fallen_ || (has_run && !status.up());
  if (has_fallen_ && order_.crash_fails) {
    fails_at_ = std::min(fails_at_, now() + finish_timeout);
    return status.up() || status.ready || now() >= fails_at_ ? Outcome::failed : Outcome::pending;
  }
  if (has_fallen_ && !notifies_) return Outcome::reached;
  const bool is_waiting = found.reason == Diagnosis::Reason::waiting;
  if (order_.is_ready && status.up())
    return !is_waiting && order_.is_ready(status.pid) ? Outcome::reached : Outcome::pending;
  if (status.up() && (found.state == State::up || is_waiting)) {
    trial_ends_at_ = std::min({trial_end, now() + order_.trial - found.age, order_.deadline});
    return !needs_trial || now() >= trial_ends_at_ ? Outcome::reached : Outcome::pending;
  }
  if (has_given_up_ || found.reason == Diagnosis::Reason::gave_up) return Outcome::failed;
  if (seen->history.cannot_start && (order_.crash_fails || service_->settings().absent("restart-limit")))
    return Outcome::failed;
  // A run may tell its supervisor not to restart it, and still go on to announce readiness.
  return judge_wish(status.want_up || status.up());
}

/// Returns nothing if what runs now can be judged like any other run.
std::optional<Outcome> Move::judge_old_run(const Observation& seen) {
  const Status& status = seen.status;
  if (status.up() && (!before_.up() || status.pid != before_.pid)) {
    has_old_run_ = false;
    return std::nullopt;
  }
  if (status.up()) {
    const bool may_be_stopping = !seen.under_senary && !before_.want_up && now() < sent_at_ + stock_stop_timeout;
    return may_be_stopping || is_stopping(status, seen.history) ? std::optional(Outcome::pending) : std::nullopt;
  }
  if (!status.ready) return Outcome::pending;
  if (!status.want_up && !has_given_up_ && seen.history.gave_up.empty()) return judge_wish(false);
  // The second command skips the restart delay, and overrules a `finish` that has exited 125.
  has_old_run_ = has_given_up_ = false;
  before_ = status;
  return send(order_.letters) ? Outcome::pending : Outcome::failed;
}

Outcome Move::judge_supervision() const {
  if (order_.goal == Goal::released) {
    const auto supervised = service_->supervised();
    return (supervised ? *supervised : is_transient(supervised.error().code)) ? Outcome::pending : Outcome::reached;
  }
  if (takes_commands(*service_)) return Outcome::reached;
  return order_.is_obsolete && order_.is_obsolete() ? Outcome::skipped : Outcome::pending;
}

Outcome Move::judge_stop() {
  // A status that has changed is news. One that said "stopped" from the start may be about to be overtaken.
  const bool is_current = delivery_ == Delivery::done || !is_stopped(before_);
  const auto status = service_->status();
  if (!status) return Outcome::pending;
  if (order_.goal == Goal::exited) {
    const bool is_over = status->up() ? status->pid != before_.pid : status->ready;
    return is_over ? Outcome::reached : Outcome::pending;
  }
  if (status->up()) last_group_ = status->pid;
  if (is_current && is_stopped(*status)) return Outcome::reached;
  return judge_wish(!status->want_up);
}

/// A move fails once someone else has changed the wish again, since its goal would never come.
Outcome Move::judge_wish(bool agrees) {
  const bool is_settled = *order_.letters == '\0' || now() >= sent_at_ + publication_timeout;
  is_overruled_ = !agrees && delivery_ == Delivery::done && is_settled;
  return is_overruled_ ? Outcome::failed : Outcome::pending;
}

void Move::schedule_look() {
  look_interval_ = std::min(look_interval_, listener_.fd() >= 0 ? slowest_look : slowest_look_without_events);
  if (order_.is_ready) look_interval_ = std::min(look_interval_, slowest_ready_poll);
  next_look_ = std::min({now() + look_interval_, order_.deadline, order_.kill_at, trial_ends_at_, fails_at_});
  if (outcome_ != Outcome::pending) next_look_ = now();
  look_interval_ *= delivery_ == Delivery::done ? 8 : 2;
}

std::string Move::trouble() const {
  if (is_overruled_ && *order_.letters != '\0')
    return order_.goal == Goal::up ? "another command has stopped it" : "another command has started it again";
  const auto seen =
      service_->supervised().value_or(true) ? observe(*service_) : Error{ENXIO, "its supervisor has gone"};
  if (!seen) return seen.error().message;
  const History& history = seen->history;
  if (history.cannot_start || history.skipped) return history.problem;
  const std::string last_exit = describe_exit(seen->status.wait_status);
  if (seen->may_end) return text("it ended with {}, and is not restarted", last_exit);
  if (!history.gave_up.empty()) return text("it ended with {}, and {}", last_exit, history.gave_up);
  if (history.crashes > 1) return text("it keeps dying, last with {}", last_exit);
  if (!has_fallen_ && history.crashes == 0) {
    if (!history.problem.empty()) return history.problem;
    return history.check_problem.empty() ? seen->check_failure : history.check_problem;
  }
  return text("it ended with {}; {}", last_exit, seen->status.want_up ? "it will be restarted" : "it stays down");
}

WatchedMove::WatchedMove(EventLoop& loop, ServiceDir service)
    : service_(std::move(service)), watch_(loop, [this] { update(); }), timer_(loop, [this] { update(); }) {}

Result<> WatchedMove::begin(Order order, std::function<void(Outcome)> on_end) {
  cancel();
  move_.emplace(TRY(Move::begin(service_, std::move(order))));
  on_end_ = std::move(on_end);
  // If the loop cannot watch the FIFO, the looks still take its events.
  if (move_->listener_.fd() >= 0) best_effort(watch_.start(move_->listener_.fd()));
  timer_.set(move_->next_look_);
  return {};
}

void WatchedMove::cancel() {
  watch_.stop();
  timer_.set(never);
  move_.reset();
}

void WatchedMove::update() {
  move_->update();
  if (move_->outcome() == Outcome::pending) return timer_.set(move_->next_look_);
  watch_.stop();
  timer_.set(never);
  std::exchange(on_end_, nullptr)(move_->outcome());
}

}  // namespace senary::control
