#include "senary/rc/transition.hpp"

#include <algorithm>

#include "senary/client/scan_dir.hpp"
#include "senary/container/boot_state.hpp"
#include "senary/container/tuning.hpp"
#include "senary/rc/overtaking.hpp"

namespace senary::rc {
namespace {

using report::Level;

constexpr Millis slowest_report = 60s;
constexpr size_t most_described = 8;
constexpr Millis lock_retry = 1ms;
constexpr Millis lock_patience = 1s;
/// How often the records are looked at while another transition is waited for, and otherwise.
constexpr Millis following_interval = 10ms;
constexpr Millis idle_interval = 100ms;
/// How long an `up` that is to be cut short may still run.
constexpr Millis last_chance = 3s;

bool is_wanted(const Record& record) {
  return record.owed == Owed::request ? record.requester != 0 : record.owed != Owed::none && record.owed != Owed::need;
}

bool is_legacy_services(const Node& node) { return node.name() == definitions::builtin::legacy_services; }

void stop_container_for(const std::string& name, int wait_status) {
  const int code = std::max(shell_exit_code(wait_status), 1);
  report::error(failure(0, "critical service {} has ended with code {}; stopping the container", name, code));
  report::check(boot_state::set_exit_code(code));
  report::check(tell_scanner("t"));
}

}  // namespace

bool is_shutting_down() { return boot_state::phase() == boot_state::Phase::closing; }

void request_stops(Live& live, const Selection& selection) {
  for (size_t service = 0; service < selection.size(); ++service) {
    if (!selection[service]) continue;
    // A longrun may have been started behind s6-rc's back, and still depends on what it depends on.
    const Record& record = live.record(service);
    const auto seen = record.state == State::up ? Assessment{.record = record} : live.assess(service);
    live.request(service, seen ? *seen : Assessment{.caught_up = State::up}, true, Owed::none);
  }
}

bool Context::lock() {
  const auto locked = live.lock();
  locked_out_since = locked ? never : std::min(locked_out_since, now());
  if (locked || ((is_shutdown() || !locked.failed_with(EBUSY)) && now() >= locked_out_since + lock_patience))
    return true;
  live.unlock();
  return false;
}

Transition::Transition(Context& context, const Selection& goals, Direction direction)
    : context_(context), live_(context.live), is_up_(direction == Direction::up) {
  for (size_t service = 0; service < goals.size() && !context.is_boot(); ++service) {
    if (goals[service]) goal_names_.push_back(live_.graph().services[service].name());
  }
  report_timer_.set(now() + report_interval_);
  advance();
}

std::string_view Transition::speaker() const {
  return context_.attended || context_.is_all_added ? report::program() : "s6-rc";
}

bool Transition::is_told_of(const Node& node) const { return !context_.is_all_added || !node.is_builtin(); }

void Transition::say(Level level, std::string_view message) const {
  if (!context_.attended) report::emit_as(speaker(), level, message, {});
}

void Transition::advance() {
  if (!context_.lock()) return advance_timer_.set(now() + lock_retry);
  if (live_.generation() != generation_ || !order_ || (context_.is_shutdown() && !followed_.empty())) start_over();
  for (bool has_moved = true; has_moved;) {
    for (const std::string& name : std::exchange(news_, {})) take_news(name);
    for (const size_t logger : std::exchange(deferred_, {})) visit(logger);
    while (const auto service = !frozen_ && running_.size() < most_running_ ? order_->next() : std::nullopt)
      visit(*service);
    for (; news_.empty() && !on_trial_.empty() && running_.size() < most_running_; on_trial_.pop_back())
      launch(on_trial_.back(), Task::trial);
    has_moved = !news_.empty();
  }
  live_.unlock();
  generation_ = live_.generation();
  advance_timer_.set(over() ? never : now() + (followed_.empty() ? idle_interval : following_interval));
  if (!over() || report_timer_.deadline() == never) return;
  report_timer_.set(never);
  Strings names;
  for (const size_t service : held_back()) {
    if (is_told_of(live_.graph().services[service])) names.push_back(live_.graph().services[service].name());
  }
  if (!names.empty())
    say(Level::warning, text("not {} because of that: {}", is_up_ ? "started" : "stopped", join(names, ", ")));
}

void Transition::start_over() {
  const Graph& graph = live_.graph();
  if (!context_.is_shutdown() && is_shutting_down()) interrupt(Interruption::end);
  goals_ = context_.is_boot() ? graph.boot_selection() : Selection(graph.services.size());
  for (const std::string& name : goal_names_) {
    const auto service = graph.find(name);
    if (!service) continue;
    goals_[*service] = true;
    // A later request for the same has ended, and this one stands.
    const Record& record = live_.record(*service);
    if (frozen_ || record.requester != 0) continue;
    if (is_up_ ? record.owed != Owed::request : !record.must_stop || record.state == State::down) continue;
    live_.edit(*service).requester = live_.ticket();
    live_.edit(*service).must_stop = !is_up_;
  }
  for (auto one = running_.begin(); one != running_.end();) {
    Running& running = one->second;
    const auto service = graph.find(one->first);
    const Record record = service ? live_.record(*service) : Record();
    if (is_up_) {
      const bool is_cut = record.is_held_down() && record.cuts_short && record.command != 0;
      running.due_at = is_cut ? std::min(running.due_at, now() + last_chance) : never;
      due_timer_.set(std::min(due_timer_.deadline(), running.due_at));
    }
    const bool is_gone = record.generation != running.generation || (running.is_trial && record.is_held_down());
    trials_ -= is_gone && running.is_trial ? 1 : 0;
    one = is_gone ? running_.erase(one) : std::next(one);
  }
  std::erase_if(failures_, [&](const auto& one) {
    const auto service = graph.find(one.first);
    return !frozen_ && (!service || live_.record(*service).generation != one.second.generation ||
                        (is_up_ && (is_wanted(live_.record(*service)) || live_.record(*service).is_held_down())));
  });
  if (frozen_ && order_ && passed_.size() == goals_.size()) return;
  const Direction direction = is_up_ ? Direction::up : Direction::down;
  order_.emplace(graph, graph.closure(goals_, direction), direction);
  passed_ = overruled_ = Selection(goals_.size());
  followed_.clear();
  on_trial_.clear();
  deferred_.clear();
}

void Transition::visit_to_start(size_t service) {
  const Node& node = live_.graph().services[service];
  const Record& record = live_.record(service);
  const bool is_caller =
      record.command != 0 && (record.command == context_.caller || context_.calling_steps.contains(record.command));
  const bool is_as_planned = !goals_[service] && record.generation <= context_.planned_at && record.mover == 0;
  if (const auto running = running_.find(node.name()); running != running_.end())
    return running->second.is_trial ? pass(service) : void();
  if (failures_.contains(node.name())) return record.counts_as_up() ? pass(service) : hold_back(service);
  if (is_caller || (is_as_planned && !record.is_held_down())) return pass(service);
  if (record.is_held_down() || (record.is_moving() && record.is_busy() && !node.is_longrun()))
    return followed_.push_back(node.name());
  // A oneshot is still up if a restart has given up before its turn.
  if (record.state == State::up && !node.is_longrun() && record.owed != Owed::none)
    live_.edit(service).owed = Owed::none;
  if (is_wanted(record) || record.state == State::starting) return begin_in_turn(service);
  if (record.counts_as_up()) {
    if (context_.attended && goals_[service] && node.is_longrun() && record.state == State::up &&
        std::exchange(tried_[node.name()], record.generation) != record.generation)
      on_trial_.push_back(service);
    end_step(node.name(), false);
    return pass(service);
  }
  if (record.state != State::failed) return overrule(service);
  // A command gives up at the first crash. The boot waits for as long as the supervisor tries.
  if (context_.is_boot() && live_.assess(service).ignoring_error().is_wanted()) return begin_in_turn(service);
  failures_[node.name()] = {live_.problem(service), record.generation};
  hold_back(service);
}

void Transition::visit_to_stop(size_t service) {
  const Node& node = live_.graph().services[service];
  const Record& record = live_.record(service);
  if (const auto running = running_.find(node.name()); running != running_.end())
    return running->second.is_overtaken ? pass(service) : void();
  if (failures_.contains(node.name()))
    return context_.is_shutdown() || record.state == State::down ? pass(service) : hold_back(service);
  if (record.is_busy() && !node.is_longrun()) {
    const bool is_spared =
        !goals_[service] && (node.is_builtin() || record.command == context_.caller ||
                             context_.calling_steps.contains(record.command) || context_.are_callers_awaited);
    // At a shutdown, a worker ends its oneshot's `up` by itself. One that has lost its worker is left to the sweep.
    const bool is_overdue = context_.is_shutdown() && record.state != State::stopping &&
                            now() >= began_ + kill_grace() + 2 * control::wait_after_kill;
    if (is_spared || (is_overdue && record.state == State::starting)) return pass(service);
    if (!is_overdue) return followed_.push_back(node.name());
  }
  if (!goals_[service]) return pass(service);
  // Slots are stopped even if the boot never came as far as starting them.
  const bool is_due_anyway = context_.is_shutdown() && is_legacy_services(node) && !claimed_.contains(node.name());
  if (!record.must_stop && !context_.is_shutdown())
    return record.state == State::down ? pass(service) : overrule(service);
  if (record.state != State::up && !record.is_moving() && !is_due_anyway) {
    if (record.state != State::down) live_.set(service, State::down);
    return pass(service);
  }
  if (!context_.is_shutdown() || !has_running_producer(service)) return begin_in_turn(service);
  deferred_.push_back(service);
  pass(service);
}

void Transition::pass(size_t service) {
  if (!passed_[service]) order_->done(service);
  passed_[service] = true;
}

void Transition::hold_back(size_t service) {
  end_step(live_.graph().services[service].name(), true);
  if (!passed_[service]) order_->abandon(service);
}

void Transition::overrule(size_t service) {
  const std::string& name = live_.graph().services[service].name();
  overruled_[service] = true;
  // Someone else has restarted it meanwhile, which will do.
  const bool is_renewed = !is_up_ && context_.restarting && live_.record(service).generation > context_.planned_at;
  if (!context_.is_boot() && !is_renewed) {
    const char* cause = is_up_ ? "another command has stopped it" : "another command has started it again";
    say(Level::warning, text("unable to {} service {}: {}", is_up_ ? "start" : "stop", name, cause));
    failures_[name] = {cause};
  }
  end_step(name, false);
  pass(service);
}

void Transition::begin_in_turn(size_t service) {
  const Node& node = live_.graph().services[service];
  const Indices& before = node.prerequisites(is_up_ ? Direction::up : Direction::down);
  if (!is_legacy_services(node) &&
      std::any_of(before.begin(), before.end(), [&](size_t one) { return overruled_[one]; }))
    return overrule(service);
  const State state = is_up_ ? State::starting : State::stopping;
  const Record& record = live_.record(service);
  if (record.state == state && record.mover != 0 && (context_.is_boot() || claimed_.contains(node.name())))
    return followed_.push_back(node.name());
  if (claimed_.emplace(node.name(), context_.is_boot()).second && context_.is_boot()) {
    const auto last = std::max_element(before.begin(), before.end(), [&](size_t one, size_t other) {
      return live_.record(one).changed_at < live_.record(other).changed_at;
    });
    context_.timeline->begin(node.name(), last == before.end() ? hook_step : live_.graph().services[*last].name(),
                             node.is_builtin() ? BootStep::Kind::stage : BootStep::Kind::step);
  }
  if (is_told_of(node)) say(Level::info, text("service {}: {}", node.name(), is_up_ ? "starting" : "stopping"));
  Record& claim = live_.set(service, state);
  claim.mover = live_.ticket();
  claim.must_stop = !is_up_;
  report::check(live_.save());
  launch(service, is_up_ ? Task::start : Task::stop);
}

void Transition::launch(size_t service, Task task) {
  const Node& node = live_.graph().services[service];
  Running& running =
      running_[node.name()] = {make_job(context_, node, task), live_.record(service).generation, task == Task::trial};
  trials_ += running.is_trial ? 1 : 0;
  if (context_.is_shutdown()) {
    running.due_at = context_.shutdown_began + overtaking_time(now() - context_.shutdown_began);
    due_timer_.set(std::min(due_timer_.deadline(), running.due_at));
  }
  if (!node.is_longrun()) context_.birth_record = live_.birth_record(service);
  running.job->run([this, name = node.name()] {
    news_.push_back(name);
    advance_timer_.set(now());
  });
  context_.birth_record = -1;
  if (running.job->command() != 0) live_.edit(service).command = running.job->command();
}

void Transition::take_news(const std::string& name) {
  const auto running = running_.find(name);
  if (running == running_.end()) return;
  const size_t service = live_.graph().find(name).value_or(0);
  const std::optional<Job::Outcome> outcome = running->second.job->outcome();
  if (!outcome) {
    live_.edit(service).command = running->second.job->command();
    return;
  }
  const bool is_trial = running->second.is_trial;
  running_.erase(running);
  trials_ -= is_trial ? 1 : 0;
  if (is_trial && !outcome->problem.empty()) failures_[name] = {outcome->problem, live_.record(service).generation};
  if (!is_trial) conclude(service, *outcome);
  if (!is_trial && !frozen_ && order_->has_handed_out(service)) visit(service);
}

void Transition::conclude(size_t service, const Job::Outcome& outcome) {
  using Outcome = Job::Outcome;
  const Node& node = live_.graph().services[service];
  Record& record = live_.edit(service);
  const bool is_unwanted = is_up_ && record.is_held_down();
  if (is_up_ && !is_unwanted && outcome.kind != Outcome::undelivered) record.owed = Owed::none;
  if (outcome.kind == Outcome::withdrawn) live_.set(service, State::down);
  if (outcome.kind == Outcome::withdrawn || outcome.kind == Outcome::left) {
    record.mover = 0;
    is_cut_short_ = true;
    return;
  }
  const bool failed = !outcome.problem.empty() && outcome.kind != Outcome::skipped && outcome.kind != Outcome::flawed;
  State state = is_up_ ? State::up : State::down;
  if (failed) {
    say(Level::warning, text("unable to {} service {}: {}", is_up_ ? "start" : "stop", node.name(), outcome.problem));
    // As in s6-rc, what has failed to stop is up. But a longrun is on its way, and `apply` goes on without a `down`.
    state = is_up_ ? State::failed : State::up;
    if (!is_up_ && node.is_longrun() && context_.attended) state = State::stopping;
    if (!is_up_ && !node.is_longrun() && context_.applying) state = State::down;
  } else if (outcome.kind == Outcome::skipped) {
    say(Level::info, text("service {} skipped: {}", node.name(), outcome.problem));
    state = State::skipped;
  } else if (is_told_of(node)) {
    say(Level::info, text("service {} successfully {}", node.name(), is_up_ ? "started" : "stopped"));
  }
  if (!outcome.problem.empty()) live_.set_problem(service, outcome.problem);
  live_.set(service, state, outcome.wait_status);
  end_step(node.name(), failed, outcome.last_step);
  if (!failed || is_unwanted) return;
  failures_[node.name()] = {outcome.problem, record.generation};
  if (!is_up_ || !node.definition.is_critical || is_shutting_down()) return;
  freeze();
  stop_container_for(node.name(), outcome.wait_status.value_or(0));
}

void Transition::end_step(const std::string& name, bool failed, const std::string& last) {
  const auto step = claimed_.find(name);
  if (step != claimed_.end() && std::exchange(step->second, false)) context_.timeline->end(name, failed, last);
}

void Transition::on_due() {
  Instant next = never;
  for (auto& [name, running] : running_) {
    const bool is_due = running.due_at <= now() && std::exchange(running.due_at, never) != never;
    next = std::min(next, running.due_at);
    if (!is_due || running.job->outcome()) continue;
    if (is_up_) {
      running.job->interrupt(Interruption::end);
    } else if (may_be_overtaken(live_, name)) {
      say(Level::warning,
          text("{} has not stopped {} s into the shutdown, so what it needs is told to stop too, before the container "
               "is killed; give it the --stop-signal that it expects, or a --stop-timeout to have it waited for",
               name, whole_seconds(now() - context_.shutdown_began)));
      running.is_overtaken = true;
      order_.reset();
      advance_timer_.set(now());
    }
  }
  due_timer_.set(next);
}

bool Transition::has_running_producer(size_t service) const {
  const std::vector<Node>& services = live_.graph().services;
  return std::any_of(services[service].needed_by.begin(), services[service].needed_by.end(), [&](size_t other) {
    return services[other].definition.producer_for == services[service].name() &&
           running_.contains(services[other].name());
  });
}

Indices Transition::held_back() const {
  Indices left = order_ ? order_->left() : Indices();
  std::erase_if(left, [&](size_t service) {
    const Record& record = live_.record(service);
    return !goals_[service] || (is_up_ ? !is_wanted(record) : record.state == State::down);
  });
  return left;
}

std::string Transition::activity() const {
  Strings activities;
  for (const auto& [name, running] : running_) {
    if (activities.size() < most_described) activities.push_back(running.job->activity());
  }
  for (const std::string& name : followed_) {
    const auto service = live_.graph().find(name);
    const bool can_be_ended = service && !live_.graph().services[*service].is_builtin() && context_.applying &&
                              live_.record(*service).command != 0 && live_.record(*service).state == State::starting;
    if (activities.size() < most_described) {
      activities.push_back(text("{}, which another command is moving{}", name,
                                can_be_ended ? text(" (senary stop {} ends it)", name) : ""));
    }
  }
  if (const size_t all = running_.size() + followed_.size(); all > most_described)
    activities.push_back(text("{} more", all - most_described));
  return activities.empty() ? "another command to finish planning" : join(activities, "; ");
}

void Transition::report_waiting() {
  // The first report of a start is only information. A stop has only seconds, so its first report is a warning.
  const bool lasts = report_interval_ > 1s || !is_up_;
  if (!is_settled()) report::emit_as(speaker(), lasts ? Level::warning : Level::info, "waiting for " + activity(), {});
  report_interval_ = std::min(report_interval_ * 4, slowest_report);
  report_timer_.set(now() + report_interval_);
}

void Transition::freeze() {
  is_cut_short_ = is_cut_short_ || !order_ || !followed_.empty();
  frozen_ = true;
  followed_.clear();
  on_trial_.clear();
  report_timer_.set(never);
}

void Transition::interrupt(Interruption why) {
  freeze();
  for (auto& [name, running] : running_) {
    if (!running.job->outcome()) running.job->interrupt(why);
  }
}

}  // namespace senary::rc
