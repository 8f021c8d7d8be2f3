#include "senary/rc/transition.hpp"

#include <algorithm>

#include "senary/container/tuning.hpp"
#include "senary/rc/overtaking.hpp"

namespace senary::rc {
namespace {

constexpr Millis first_report = 1s;
constexpr Millis slowest_report = 60s;
constexpr Millis join_interval = 10ms;
constexpr size_t most_described = 8;

}  // namespace

bool must_move(const Live& live, size_t service, Direction direction) {
  const Record& record = live.record(service);
  if (direction == Direction::up) return record.state != State::up;
  if (record.state == State::up || record.state == State::stopping) return true;
  if (!live.graph().services[service].is_longrun()) return false;
  // A longrun may have been started behind s6-rc's back, and still depends on what it depends on.
  const auto dir = live.service_dir(service);
  return record.is_moving() || (dir && !control::is_stopped(dir->status().ignoring_error()));
}

Transition::Transition(Context& context, const Selection& selection, Direction direction, Selection spared)
    : context_(context),
      direction_(direction),
      order_(context.live.graph(), selection, direction),
      spared_(std::move(spared)),
      most_running_(control::most_moves()),
      passed_(selection.size()),
      report_interval_(first_report),
      report_timer_(context.loop, [this] { report_waiting(); }),
      join_timer_(context.loop, [] {}),
      overtake_timer_(context.loop, [this] { overtake(); }) {
  spared_.resize(selection.size());
  report_timer_.set(now() + report_interval_);
}

void Transition::say(report::Level level, std::string_view message) const {
  if (!context_.attended) report::emit_as("s6-rc", level, message, {});
}

void Transition::advance() {
  look_at_joined();
  const auto has_room = [&] {
    for (const size_t service : std::exchange(ended_, {})) running_.erase(service);
    return !frozen_ && running_.size() < most_running_;
  };
  for (const size_t logger : std::exchange(deferred_, {})) {
    if (has_running_producer(logger)) {
      deferred_.push_back(logger);
    } else {
      begin(logger);
    }
  }
  while (const auto service = has_room() ? order_.next() : std::nullopt) {
    const bool is_oneshot = !context_.live.graph().services[*service].is_longrun();
    if (spared_[*service]) {
      pass(*service);
    } else if (context_.shutdown && has_running_producer(*service)) {
      deferred_.push_back(*service);
      pass(*service);
    } else if (is_oneshot && context_.live.record(*service).is_moving()) {
      wait_for_other(*service);
    } else {
      begin(*service);
    }
  }
  if (!over() || report_timer_.deadline() == never) return;
  report_timer_.set(never);
  Strings names;
  for (const size_t service : held_back()) names.push_back(context_.live.graph().services[service].name());
  if (names.empty()) return;
  say(report::Level::warning,
      text("not {} because of that: {}", direction_ == Direction::up ? "started" : "stopped", join(names, ", ")));
}

void Transition::pass(size_t service) {
  if (!passed_[service]) order_.done(service);
  passed_[service] = true;
}

void Transition::overtake() {
  Instant next = never;
  for (auto& [service, running] : running_) {
    if (running.overtake_at <= now()) {
      running.overtake_at = never;
      if (running.job->is_finished() || !may_be_overtaken(context_.live, service)) continue;
      say(report::Level::warning,
          text("{} has not stopped {} s into the shutdown, so what it needs is told to stop too, before the container "
               "is killed; give it the --stop-signal that it expects, or a --stop-timeout to have it waited for",
               context_.live.graph().services[service].name(), whole_seconds(now() - context_.shutdown_began)));
      pass(service);
    }
    next = std::min(next, running.overtake_at);
  }
  overtake_timer_.set(next);
}

bool Transition::has_running_producer(size_t service) const {
  const std::vector<Node>& services = context_.live.graph().services;
  return std::any_of(services[service].needed_by.begin(), services[service].needed_by.end(), [&](size_t other) {
    const auto running = running_.find(other);
    return running != running_.end() && !running->second.job->is_finished() &&
           services[other].definition.producer_for == services[service].name();
  });
}

void Transition::wait_for_other(size_t service) {
  joined_.push_back({.service = service, .since = now()});
  join_timer_.set(now());
}

void Transition::look_at_joined() {
  if (joined_.empty() || join_timer_.deadline() != never) return;
  for (const Joined& one : std::exchange(joined_, {})) {
    // At a shutdown, a worker ends its oneshot's `up` by itself. A command that has lost its worker is left to the
    // sweep.
    const bool is_overdue = context_.shutdown && context_.live.record(one.service).state == State::starting &&
                            now() >= one.since + kill_grace() + 2 * control::wait_after_kill;
    if (context_.live.is_busy(one.service) && !is_overdue) {
      joined_.push_back(one);
      join_timer_.set(now() + join_interval);
    } else {
      report::check(context_.live.reload());
      begin(one.service);
    }
  }
}

void Transition::begin(size_t service) {
  Live& live = context_.live;
  const Node& node = live.graph().services[service];
  const bool up = direction_ == Direction::up;
  // Slots are stopped even if the boot never came as far as starting them.
  const bool is_due_anyway = context_.shutdown && node.name() == definitions::builtin::legacy_services;
  if (!up && !context_.restarting) drop_pending_start(service);
  if (!is_due_anyway && !must_move(live, service, direction_)) {
    if (up) drop_pending_start(service);
    if (!up && live.record(service).state != State::down) live.set(service, State::down);
    return pass(service);
  }
  if (!node.is_longrun() && !live.claim(service)) return wait_for_other(service);
  say(report::Level::info, text("service {}: {}", node.name(), up ? "starting" : "stopping"));
  live.set(service, up ? State::starting : State::stopping);
  if (context_.timeline != nullptr) note_beginning(service);
  Running& running = running_[service] = {make_job(context_, service, direction_), live.record(service).changed_at};
  if (context_.shutdown) {
    running.overtake_at = context_.shutdown_began + overtaking_time(now() - context_.shutdown_began);
    overtake_timer_.set(std::min(overtake_timer_.deadline(), running.overtake_at));
  }
  running.job->run([this, service](const Job::Outcome& outcome) {
    conclude(service, outcome);
    context_.live.release(service);
    ended_.push_back(service);
  });
}

void Transition::drop_pending_start(size_t service) {
  report::check(context_.live.mark(service, Pending::none, context_.live.record(service).is_stale));
}

void Transition::note_beginning(size_t service) {
  const Live& live = context_.live;
  const Node& node = live.graph().services[service];
  const auto last = std::max_element(node.needs.begin(), node.needs.end(), [&](size_t one, size_t other) {
    return live.record(one).changed_at < live.record(other).changed_at;
  });
  context_.timeline->begin(node.name(), last == node.needs.end() ? hook_step : live.graph().services[*last].name(),
                           node.is_builtin() ? BootStep::Kind::stage : BootStep::Kind::step);
}

void Transition::conclude(size_t service, const Job::Outcome& outcome) {
  Live& live = context_.live;
  if (outcome.kind == Job::Outcome::withdrawn) live.set(service, State::down);
  if (outcome.kind == Job::Outcome::withdrawn || outcome.kind == Job::Outcome::left) {
    is_cut_short_ = true;
    return;
  }
  const std::string& name = live.graph().services[service].name();
  const bool skipped = outcome.kind == Job::Outcome::skipped;
  const bool failed = !outcome.problem.empty() && !skipped;
  if (context_.timeline != nullptr) context_.timeline->end(name, failed, outcome.last_step);
  // Once the lock is given up, another transition may take a longrun over.
  if (frozen_ && live.reload() && live.record(service).changed_at != running_[service].began_at) return;
  const bool up = direction_ == Direction::up;
  const bool is_forgiven = context_.applying && !up && !live.graph().services[service].is_longrun();
  State state = up ? State::up : context_.stopped_state;
  if (failed) {
    say(report::Level::warning, text("unable to {} service {}: {}", up ? "start" : "stop", name, outcome.problem));
    failed_.push_back(service);
    if (!is_forgiven) state = up ? State::failed : State::up;
  } else if (skipped) {
    say(report::Level::info, text("service {} skipped: {}", name, outcome.problem));
    state = State::skipped;
  } else {
    say(report::Level::info, text("service {} successfully {}", name, up ? "started" : "stopped"));
  }
  if (!outcome.problem.empty()) live.set_problem(service, outcome.problem);
  live.set(service, state, outcome.wait_status);
  if (up && outcome.kind != Job::Outcome::undelivered) drop_pending_start(service);
  if (!failed || is_forgiven || context_.shutdown) pass(service);
}

Indices Transition::held_back() const {
  Indices left = order_.left();
  std::erase_if(left,
                [&](size_t service) { return spared_[service] || !must_move(context_.live, service, direction_); });
  return left;
}

std::string Transition::activity() const {
  Strings activities;
  for (const auto& [service, running] : running_) {
    if (activities.size() < most_described) activities.push_back(running.job->activity());
  }
  for (const Joined& one : joined_) {
    if (activities.size() < most_described)
      activities.push_back(context_.live.graph().services[one.service].name() + " to finish an earlier command");
  }
  if (const size_t all = running_.size() + joined_.size(); all > most_described)
    activities.push_back(text("{} more", all - most_described));
  return join(activities, "; ");
}

void Transition::report_waiting() {
  // The first report of a start is only information. A stop has only seconds, so its first report is a warning.
  const bool lasts = report_interval_ > first_report || direction_ == Direction::down;
  if (!over())
    report::emit_as(context_.attended ? report::program() : "s6-rc",
                    lasts ? report::Level::warning : report::Level::info, "waiting for " + activity(), {});
  report_interval_ = std::min(report_interval_ * 4, slowest_report);
  report_timer_.set(now() + report_interval_);
}

void Transition::freeze() {
  frozen_ = true;
  is_cut_short_ = is_cut_short_ || !joined_.empty();
  joined_.clear();
  report_timer_.set(never);
}

void Transition::interrupt(Interruption why) {
  freeze();
  for (auto& [service, running] : running_) {
    if (!running.job->is_finished()) running.job->interrupt(why);
  }
}

}  // namespace senary::rc
