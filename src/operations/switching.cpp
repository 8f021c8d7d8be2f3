#include "senary/operations/switching.hpp"

#include <unistd.h>

#include <algorithm>
#include <list>

#include "senary/operations/logs.hpp"
#include "senary/rc/worker.hpp"

namespace senary::operations {
namespace {

using control::Order;
using control::Outcome;
using rc::Direction;
using rc::Selection;

constexpr size_t tail_lines = 10;
/// How long a logger may need for a dead service's last words.
constexpr Millis logging_lag = 100ms;

bool is_up_for_good(const control::Observation& seen) {
  return seen.status.want_up && control::judge(seen, wall_now()).state == control::State::up;
}

/// Whether this process belongs to a service, which a restart may stop.
bool is_called_by_service(const ServiceList& list) {
  const Strings names = list.names().ignoring_error();
  return std::any_of(names.begin(), names.end(), [&, session = getsid(0)](const std::string& name) {
    const auto entry = list.find(name);
    return entry && entry->dir && entry->dir->status().ignoring_error().pid == session;
  });
}

class Switch {
 public:
  Switch(ServiceList& list, rc::Worker& worker, Action action)
      : list_(list), live_(list.live()), worker_(worker), action_(action) {}

  bool run(const std::vector<Entry>& entries) {
    const auto opened = open(entries);
    if (const auto moved = opened ? move() : opened; !moved) {
      report::error(moved.error());
      ok_ = false;
    }
    if (!ok_ && has_begun_ && action_ == Action::restart && !rc::is_shutting_down()) recover();
    return ok_;
  }

 private:
  /// Divides the entries into those that s6-rc moves and the rest.
  Result<> open(const std::vector<Entry>& entries) {
    const bool any_of_rc =
        std::any_of(entries.begin(), entries.end(), [](const Entry& one) { return one.node.has_value(); });
    const auto locked = any_of_rc ? live_->lock(worker_.deadline()) : Result<>();
    if (locked.failed_with(EBUSY))
      return failure(EBUSY, "timed out: another transition, such as the boot, is under way");
    if (!locked && !locked.failed_with(EACCES)) return locked;
    if (any_of_rc && locked) chosen_.resize(live_->graph().services.size());
    for (const Entry& entry : entries) {
      if (entry.node && locked) {
        chosen_[*entry.node] = true;
        if (entry.dir) chosen_longruns_.push_back(&entry);
      } else if (entry.dir) {
        // A user to whom a longrun is delegated controls it alone, without its dependencies.
        direct_.push_back(&entry);
      } else {
        return failure(EACCES, "only the user that /init runs as can run the oneshot {}", entry.name);
      }
    }
    to_start_ = chosen_;
    return worker_.open(chosen_.empty() ? nullptr : live_);
  }

  Result<> move() {
    if (action_ != Action::start) {
      if (!chosen_.empty()) TRY(stop_in_order());
      has_begun_ = true;
      TRY(move_directly(direct_, {.goal = Order::Goal::down, .letters = "d"}));
      if (action_ == Action::stop || !ok_) return {};
    }
    if (!chosen_.empty()) TRY(start_in_order());
    Order start{.goal = Order::Goal::up, .letters = "u", .crash_fails = true, .trial = control::usual_trial};
    TRY(move_directly(direct_, start));
    // The transition has started these, and all that is left is their trial.
    start.letters = "";
    return move_directly(chosen_longruns_, start);
  }

  Result<> stop_in_order() {
    const rc::Graph& graph = live_->graph();
    // services.d merely starts after the bundle `user`; it should not stop with each member.
    const Selection stopping = graph.closure(chosen_, Direction::down, graph.find(rc::builtin::legacy_services));
    std::vector<std::pair<size_t, rc::Record>> troubled;
    for (size_t index = 0; index < stopping.size(); ++index) {
      if (!stopping[index]) continue;
      const rc::Node& node = graph.services[index];
      const rc::Record& record = live_->record(index);
      const auto dir = node.is_longrun() ? live_->service_dir(index) : Error();
      const bool is_wanted =
          dir ? dir->status().ignoring_error().want_up : record.counts_as_up() || record.state == rc::State::starting;
      if (!is_wanted && !record.counts_as_up()) {
        if (!chosen_[index] && !record.is_moving() && record.state != rc::State::down)
          troubled.emplace_back(index, record);
        continue;
      }
      if (action_ == Action::stop && node.definition.essential)
        return failure(EPERM, "{} is essential; s6-rc -D change stops it regardless", node.name());
      if (!chosen_[index])
        report::info("{} {} too, which depends on it", action_ == Action::stop ? "stopping" : "restarting",
                     node.name());
      to_start_[index] = to_start_[index] || is_wanted;
    }
    has_begun_ = true;
    const auto stopped = transit(stopping, Direction::down);
    if (action_ == Action::stop) return stopped;
    // A restart does not cure a dependant that had failed or never started, so it must not make it look stopped.
    for (const auto& [index, record] : troubled) live_->set(index, record.state, record.wait_status);
    return stopped;
  }

  Result<> start_in_order() {
    const Selection starting = live_->graph().closure(to_start_, Direction::up);
    for (size_t index = 0; index < starting.size(); ++index) {
      if (!starting[index] || !live_->graph().services[index].is_longrun()) continue;
      // s6-rc's record does not follow a longrun that has crashed, or was stopped with s6-svc.
      const auto seen = TRY(control::observe(TRY(live_->service_dir(index))));
      if (!is_up_for_good(seen) && live_->record(index).state == rc::State::up) live_->set(index, rc::State::down);
    }
    return transit(starting, Direction::up);
  }

  Result<> transit(const Selection& selection, Direction direction) {
    const rc::Transition& transition = *TRY(worker_.move(selection, direction));
    for (const size_t index : transition.failed())
      explain(TRY(list_.find(live_->graph().services[index].name())), direction, live_->problem(index));
    if (transition.succeeded()) return {};
    return failure(ECANCELED, "not every service could be {}", direction == Direction::up ? "started" : "stopped");
  }

  Result<> move_directly(const std::vector<const Entry*>& entries, Order order) {
    const Direction direction = order.goal == Order::Goal::up ? Direction::up : Direction::down;
    order.deadline = worker_.deadline();
    std::list<control::WatchedMove> moves;
    Strings pending;
    for (const Entry* entry : entries) {
      auto dir = ServiceDir::open(entry->dir->path());
      if (dir && !dir->supervised().value_or(true)) dir = Error{ENXIO, control::examine(*dir).note};
      if (!dir) {
        explain(*entry, direction, dir.error().message);
        continue;
      }
      control::WatchedMove& move = moves.emplace_back(worker_.loop(), std::move(*dir));
      const auto begun = move.begin(order, [&, entry](Outcome outcome) {
        pending.erase(std::find(pending.begin(), pending.end(), entry->name));
        if (outcome == Outcome::skipped) report::warning("{} is skipped: {}", entry->name, move.trouble());
        if (outcome == Outcome::failed) explain(*entry, direction, move.trouble());
        if (outcome == Outcome::timed_out)
          explain(*entry, direction, "timed out: " + control::examine(*entry->dir).note);
      });
      if (begun) pending.push_back(entry->name);
      if (!begun) explain(*entry, direction, begun.error().message);
    }
    // Each move ends at the deadline by itself, and says more than the worker could.
    return worker_.await([&] { return pending.empty(); }, [&] { return join(pending, ", "); }, never);
  }

  /// Whether what needs this service may run. s6-rc's record of a longrun may be from a command that timed out long
  /// ago.
  bool is_serving(size_t index) const {
    const rc::Record& record = live_->record(index);
    if (!live_->graph().services[index].is_longrun() || record.state == rc::State::skipped)
      return record.counts_as_up();
    const auto dir = live_->service_dir(index);
    const auto seen = dir ? control::observe(*dir) : dir.error();
    return seen && record.state != rc::State::stopping && is_up_for_good(*seen);
  }

  /// A restart has failed. What it has told to stop is wanted up again, provided that all it needs is still there.
  void recover() {
    for (const Entry* entry : direct_) {
      if (control::examine(*entry->dir).reason != control::Condition::Reason::gave_up)
        best_effort(entry->dir->send("u"));
    }
    if (chosen_.empty()) return;
    const rc::Graph& graph = live_->graph();
    // A oneshot whose `down` is still running is marked when that ends.
    worker_.context().stopped_state = rc::State::left_by_restart;
    Selection serves = graph.closure(to_start_, Direction::up);
    for (size_t index = 0; index < serves.size(); ++index) serves[index] = serves[index] && is_serving(index);
    Strings left_down;
    for (size_t index = 0; index < to_start_.size(); ++index) {
      const rc::Node& node = graph.services[index];
      const rc::State state = live_->record(index).state;
      if (!to_start_[index] || state == rc::State::starting || state == rc::State::failed) continue;
      const auto dir = node.is_longrun() ? live_->service_dir(index) : Error();
      const Status status = dir ? dir->status().ignoring_error() : Status();
      if (dir ? status.want_up && state != rc::State::stopping : live_->record(index).counts_as_up()) continue;
      const bool has_its_needs =
          std::all_of(node.needs.begin(), node.needs.end(), [&](size_t need) { return serves[need]; });
      if (dir && has_its_needs && dir->send("U")) {
        live_->set(index, rc::State::reviving);
        continue;
      }
      left_down.push_back(node.name());
      const auto wait_status = dir && !status.up() ? std::optional(status.wait_status) : std::nullopt;
      if (dir || state != rc::State::stopping) live_->set(index, rc::State::left_by_restart, wait_status);
    }
    if (!left_down.empty()) report::error(failure(0, "these stay down until senary start: {}", join(left_down, ", ")));
  }

  void explain(const Entry& entry, Direction direction, const std::string& cause) {
    ok_ = false;
    report::error(failure(0, "unable to {} {}: {}", direction == Direction::up ? "start" : "stop", entry.name, cause));
    if (direction == Direction::down || !entry.dir) return;
    sleep_until(now() + logging_lag - std::min<Duration>(control::examine(*entry.dir).age, logging_lag));
    const Strings lines = recent_lines(entry, tail_lines);
    if (!lines.empty()) report::line("The end of its log:");
    for (const auto& line : lines) report::line("  " + line);
  }

  ServiceList& list_;
  rc::Live* live_;
  rc::Worker& worker_;
  Action action_;
  /// The services of s6-rc that were named, and those with all that a restart has to bring back. Both are empty if
  /// s6-rc has no part in it.
  Selection chosen_;
  Selection to_start_;
  std::vector<const Entry*> chosen_longruns_;
  std::vector<const Entry*> direct_;
  bool has_begun_ = false;
  bool ok_ = true;
};

}  // namespace

int switch_services(ServiceList& list, const std::vector<Entry>& entries, Action action, Instant deadline,
                    const std::function<Result<>()>& on_success) {
  // A service that restarts itself takes the command down with it.
  const rc::Worker::Options options{
      .deadline = deadline,
      .attended = true,
      .outlives_command = action == Action::restart,
      .outlives_signals = action == Action::restart && getsid(0) != 0 && is_called_by_service(list)};
  return rc::Worker::run(options, [&](rc::Worker& worker) {
    if (!Switch(list, worker, action).run(entries)) return 1;
    const auto told = on_success();
    if (!told) report::error(told.error());
    return told ? 0 : 1;
  });
}

}  // namespace senary::operations
