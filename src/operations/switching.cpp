#include "senary/operations/switching.hpp"

#include <unistd.h>

#include <algorithm>

#include "senary/operations/moves.hpp"

namespace senary::operations {
namespace {

using control::Order;
using rc::Direction;
using rc::Selection;

bool is_up_for_good(const control::Observation& seen) {
  return seen.status.want_up && control::judge(seen, wall_now()).state == control::State::up;
}

class Switch {
 public:
  Switch(ServiceList& list, rc::Worker& worker, Action action)
      : list_(list), live_(list.live()), worker_(worker), action_(action) {}

  bool run(const Strings& names, std::vector<Entry>& entries) {
    const auto opened = open(names, entries);
    if (const auto moved = opened ? move() : opened; !moved) {
      report::error(moved.error());
      ok_ = false;
    }
    if (!ok_ && has_begun_ && action_ == Action::restart && !rc::is_shutting_down()) recover();
    return ok_;
  }

 private:
  /// Divides the entries into those that s6-rc moves and the rest.
  Result<> open(const Strings& names, std::vector<Entry>& entries) {
    const bool any_of_rc =
        std::any_of(entries.begin(), entries.end(), [](const Entry& one) { return one.node.has_value(); });
    const size_t version = any_of_rc ? live_->version() : 0;
    const auto locked = any_of_rc ? worker_.lock(*live_) : Result<>();
    if (!locked && !locked.failed_with(EACCES)) return locked;
    // The lock may have been held by `senary apply`.
    if (any_of_rc && live_->version() != version) entries = TRY(list_.find_all(names));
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
      ok_ = TRY(move_directly(worker_, direct_, {.goal = Order::Goal::down, .letters = "d"}));
      if (action_ == Action::stop || !ok_) return {};
    }
    if (!chosen_.empty()) TRY(start_in_order());
    const Order start{.goal = Order::Goal::up, .letters = "u", .crash_fails = true, .trial = control::usual_trial};
    ok_ = TRY(move_directly(worker_, direct_, start));
    ok_ = TRY(hold_trial(worker_, chosen_longruns_)) && ok_;
    return {};
  }

  Result<> stop_in_order() {
    const rc::Graph& graph = live_->graph();
    // services.d merely starts after the bundle `user`; it should not stop with each member.
    const Selection stopping =
        graph.closure(chosen_, Direction::down, graph.find(definitions::builtin::legacy_services));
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
    worker_.context().restarting = action_ == Action::restart;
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
    if (TRY(move_in_order(list_, worker_, selection, direction))) return {};
    return failure(ECANCELED, "not every service could be {}", direction == Direction::up ? "started" : "stopped");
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
      if (control::examine(*entry->dir).reason != control::Diagnosis::Reason::gave_up)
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

Result<int> switch_services(ServiceList& list, const Strings& names, Action action, Instant deadline,
                            const std::function<Result<>(const std::vector<Entry>&)>& on_success) {
  std::vector<Entry> entries = TRY(list.find_all(names));
  // A service that stops or restarts itself takes the command down with it.
  const bool may_be_taken_down = action != Action::start && is_called_by_service(list);
  const rc::Worker::Options options{.deadline = deadline,
                                    .attended = true,
                                    .outlives_command = action == Action::restart || may_be_taken_down,
                                    .outlives_signals = may_be_taken_down};
  return rc::Worker::run(options, [&](rc::Worker& worker) {
    if (!Switch(list, worker, action).run(names, entries)) return 1;
    const auto told = on_success(entries);
    if (!told) report::error(told.error());
    return told ? 0 : 1;
  });
}

}  // namespace senary::operations
