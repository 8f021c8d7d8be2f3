#include "senary/operations/switching.hpp"

#include <algorithm>

#include "senary/operations/moves.hpp"

namespace senary::operations {
namespace {

using control::Order;
using rc::Direction;
using Verb = rc::Request::Verb;

class Switch {
 public:
  Switch(ServiceList& list, rc::Worker& worker, rc::Request request)
      : list_(list), live_(list.live()), worker_(worker), request_(std::move(request)) {}

  bool run(const std::vector<Entry>& entries) {
    const auto planned = plan(entries);
    const auto moved = planned ? move() : planned.error();
    if (moved && *moved) return true;
    if (!moved) report::error(moved.error());
    if (!planned || request_.verb != Verb::restart || rc::is_shutting_down()) return false;
    for (const Entry* entry : direct_) {
      if (control::examine(*entry->dir).reason != control::Diagnosis::Reason::gave_up)
        best_effort(entry->dir->send("u"));
    }
    if (const Strings left_down = execution_ ? execution_->give_up() : Strings(); !left_down.empty())
      report::error(failure(0, "these stay down until senary start: {}", join(left_down, ", ")));
    return false;
  }

 private:
  /// Divides the entries into those that s6-rc moves and the rest, and records what is to become of the former.
  Result<> plan(const std::vector<Entry>& entries) {
    const auto is_of_rc = [](const Entry& one) { return one.node.has_value(); };
    const auto enrolled = std::any_of(entries.begin(), entries.end(), is_of_rc) ? live_->enrol() : Result<>();
    if (!enrolled && !enrolled.failed_with(EACCES)) return enrolled;
    Strings names;
    for (const Entry& entry : entries) {
      // A user to whom a longrun is delegated controls it alone, without its dependencies.
      if (entry.node && enrolled) names.push_back(live_->graph().services[*entry.node].name());
      if (entry.dir && !(entry.node && enrolled)) direct_.push_back(&entry);
      if (!entry.dir && !enrolled)
        return failure(EACCES, "only the user that /init runs as can run the oneshot {}", entry.name);
    }
    TRY(worker_.open(names.empty() ? nullptr : live_));
    if (names.empty()) return {};
    best_effort(live_->lock_as_s6_rc(false, now()));
    TRY(worker_.lock());
    request_.named = TRY(live_->graph().select(names));
    TRY(execution_.emplace(list_, worker_).make_plan(request_, live_->graph()));
    return record(execution_->plan());
  }

  Result<> record(const rc::Plan& plan) {
    const std::vector<rc::Node>& services = live_->graph().services;
    for (size_t service = 0; request_.verb == Verb::stop && service < services.size(); ++service) {
      if (plan.to_stop[service] && services[service].definition.essential && execution_->observed()[service].is_active)
        return failure(EPERM, "{} is essential; s6-rc -D change stops it regardless", services[service].name());
    }
    for (size_t service = 0; service < services.size(); ++service) {
      const rc::Plan::Successor& successor = plan.services[service];
      if (plan.to_stop[service]) execution_->request_stop(service, successor.owed);
      if (successor.owed == rc::Owed::boot && live_->record(service).owed == rc::Owed::need)
        live_->edit(service).owed = successor.owed;
      if (!successor.starts) continue;
      if (!plan.to_stop[service]) live_->request(service, execution_->observed()[service], false, successor.owed);
      starting_.push_back(services[service].name());
    }
    worker_.context().planned_at = live_->generation();
    worker_.context().restarting = request_.verb == Verb::restart;
    for (const auto& [action, name, reason] : plan.changes) {
      const bool stops = action == rc::Change::Action::stop;
      report::info("{}{}ing {} too: {}", name_of(action), stops ? "p" : "", name, reason);
    }
    return live_->save();
  }

  Result<bool> move() {
    if (request_.verb != Verb::start) {
      if (execution_ && !TRY(execution_->move(execution_->plan().to_stop, Direction::down)))
        return failure(ECANCELED, "not every service could be stopped");
      const bool have_stopped =
          TRY(move_directly(list_, worker_, direct_, {.goal = Order::Goal::down, .letters = "d"}));
      if (request_.verb == Verb::stop || !have_stopped) return have_stopped;
    }
    if (execution_) {
      TRY(worker_.lock());
      live_->release();
      std::erase_if(starting_, [&](const std::string& name) { return !live_->graph().find(name); });
      if (!TRY(execution_->move(TRY(live_->graph().select(starting_)), Direction::up)))
        return failure(ECANCELED, "not every service could be started");
    }
    return move_directly(list_, worker_, direct_,
                         {.goal = Order::Goal::up, .letters = "u", .crash_fails = true, .trial = control::usual_trial});
  }

  ServiceList& list_;
  rc::Live* live_;
  rc::Worker& worker_;
  rc::Request request_;
  /// Absent if s6-rc has no part in it.
  std::optional<Execution> execution_;
  Strings starting_;
  std::vector<const Entry*> direct_;
};

}  // namespace

Result<int> switch_services(ServiceList& list, const Strings& names, const rc::Request& request, Instant deadline,
                            const std::function<Result<>(const std::vector<Entry>&)>& on_success) {
  std::vector<Entry> entries = TRY(list.find_all(names));
  const size_t version = list.live() != nullptr ? list.live()->version() : 0;
  // A service that stops or restarts itself takes the command down with it.
  const bool may_be_taken_down = request.verb != Verb::start && is_called_by_service(list);
  const rc::Worker::Options options{.deadline = deadline,
                                    .attended = true,
                                    .outlives_command = request.verb == Verb::restart || may_be_taken_down,
                                    .outlives_signals = may_be_taken_down};
  return rc::Worker::run(options, [&](rc::Worker& worker) {
    if (!Switch(list, worker, request).run(entries)) return 1;
    if (list.live() != nullptr && list.live()->version() != version) entries = list.find_all(names).ignoring_error();
    const auto told = on_success(entries);
    if (!told) report::error(told.error());
    return told ? 0 : 1;
  });
}

}  // namespace senary::operations
