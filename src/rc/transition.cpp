#include "senary/rc/transition.hpp"

#include "senary/sys/report.hpp"

namespace senary::rc {
namespace {

constexpr Millis first_report = 1s;
constexpr Millis slowest_report = 60s;

constexpr size_t most_described = 8;

}  // namespace

void Transition::say(report::Level level, std::string_view message) const {
  if (!context_.attended) report::emit_as("s6-rc", level, message, {});
}

bool must_move(const Live& live, size_t service, Direction direction) {
  const Record& record = live.record(service);
  if (direction == Direction::up) return record.standing != Standing::up;
  // A longrun may have been started behind s6-rc's back, and still depends on what it depends on.
  if (live.graph().services[service].is_longrun() && record.standing != Standing::up) {
    const auto dir = live.service_dir(service);
    const Status status = dir ? dir->status().ignoring_error() : Status();
    if (status.pid != 0 || status.want_up) return true;
    return record.standing == Standing::starting || record.standing == Standing::stopping;
  }
  return record.standing == Standing::up || record.standing == Standing::stopping;
}

Transition::Transition(Context& context, const Selection& selection, Direction direction)
    : context_(context),
      direction_(direction),
      schedule_(context.live.graph(), selection, direction),
      report_interval_(first_report),
      report_timer_(context.loop, [this] { report_waiting(); }) {
  report_timer_.set(now() + report_interval_);
}

void Transition::advance() {
  while (const auto service = frozen_ ? std::nullopt : schedule_.next()) begin(*service);
  for (const size_t service : std::exchange(ended_, {})) running_.erase(service);
  if (!over() || report_timer_.deadline() == never) return;
  report_timer_.set(never);
  report_blocked();
}

void Transition::begin(size_t service) {
  const Node& node = context_.live.graph().services[service];
  // Slots are stopped even if the boot never came as far as starting them.
  const bool is_due_anyway = context_.shutdown && node.name() == builtin::legacy_services;
  if (!is_due_anyway && !must_move(context_.live, service, direction_)) {
    const Standing standing = context_.live.record(service).standing;
    if (direction_ == Direction::down && standing != Standing::down) context_.live.set(service, Standing::down);
    return schedule_.done(service);
  }
  const bool up = direction_ == Direction::up;
  say(report::Level::info, text("service {}: {}", node.name(), up ? "starting" : "stopping"));
  context_.live.set(service, up ? Standing::starting : Standing::stopping);
  Job& job = *(running_[service] = make_job(context_, service, direction_));
  job.run([this, service](const Job::Outcome& outcome) { conclude(service, outcome); });
}

void Transition::conclude(size_t service, const Job::Outcome& outcome) {
  const std::string& name = context_.live.graph().services[service].name();
  const bool up = direction_ == Direction::up;
  const bool failed = !outcome.problem.empty() && !outcome.skipped;
  Standing standing = up ? Standing::up : Standing::down;
  if (failed) {
    say(report::Level::warning, text("unable to {} service {}: {}", up ? "start" : "stop", name, outcome.problem));
    failed_.push_back(service);
    standing = up ? Standing::failed : Standing::up;
  } else if (outcome.skipped) {
    say(report::Level::info, text("service {} skipped: {}", name, outcome.problem));
    standing = Standing::skipped;
  } else {
    say(report::Level::info, text("service {} successfully {}", name, up ? "started" : "stopped"));
  }
  if (!outcome.problem.empty()) context_.live.set_problem(service, outcome.problem);
  context_.live.set(service, standing, outcome.wait_status);
  if (!failed || context_.shutdown) schedule_.done(service);
  ended_.push_back(service);
}

std::string Transition::activity() const {
  Strings activities;
  for (const auto& [service, job] : running_) {
    if (activities.size() < most_described) activities.push_back(job->activity());
  }
  if (running_.size() > most_described) activities.push_back(text("{} more", running_.size() - most_described));
  return join(activities, "; ");
}

void Transition::report_waiting() {
  // The first word is for those who watch; a wait that goes on is for everyone. A stop has only seconds.
  const bool lasts = report_interval_ > first_report || direction_ == Direction::down;
  if (!running_.empty())
    report::emit_as(context_.attended ? report::program() : "s6-rc",
                    lasts ? report::Level::warning : report::Level::info, "waiting for " + activity(), {});
  report_interval_ = std::min(report_interval_ * 4, slowest_report);
  report_timer_.set(now() + report_interval_);
}

void Transition::report_blocked() {
  Strings names;
  for (const size_t service : schedule_.left()) {
    if (must_move(context_.live, service, direction_)) names.push_back(context_.live.graph().services[service].name());
  }
  if (names.empty()) return;
  say(report::Level::warning,
      text("not {} because of that: {}", direction_ == Direction::up ? "started" : "stopped", join(names, ", ")));
}

void Transition::freeze() {
  frozen_ = true;
  report_timer_.set(never);
}

void Transition::abandon() {
  freeze();
  for (auto& [service, job] : running_) job->cancel();
}

bool complete(EventLoop& loop, Transition& transition, Instant deadline) {
  for (transition.advance(); !transition.over(); transition.advance()) {
    if (now() >= deadline) {
      transition.freeze();
      return false;
    }
    loop.turn(deadline);
  }
  return true;
}

}  // namespace senary::rc
