#include "senary/rc/plan.hpp"

#include <algorithm>
#include <array>
#include <set>

namespace senary::rc {
namespace {

using Action = Change::Action;
using Verb = Request::Verb;

/// What is known of a service of the new graph while the plan is made.
struct Candidate {
  /// Its own state, or for a new instance that of the others. Any other new service counts as stopped.
  Assessment seen = {};
  bool was_in_boot = false;
  /// The service that it is or depends on, and that has changed or was named for a stop.
  std::optional<size_t> cause = std::nullopt;
  /// A service that needs it and is to start.
  std::optional<size_t> asker = std::nullopt;
  /// It is going to be up, or something that needs it is.
  bool is_kept = false;
  bool is_leaving = false;
  bool stops = false;
  /// Why it is to start, and what it needs with it; empty if it is not.
  std::string reason = {};
  /// The service that keeps it from starting.
  std::optional<size_t> obstacle = std::nullopt;
  /// The nearest service that it depends on and that is to start.
  std::optional<size_t> opener = std::nullopt;
  /// Something that it depends on stays down until someone starts it.
  bool is_blocked = false;

  /// Someone has stopped it, or something that it needs.
  bool is_stopped() const {
    return seen.standing == Standing::stopped || (seen.standing == Standing::owed && seen.owed == Owed::need);
  }
};

Indices in_order(const Graph& graph, Direction direction) {
  Indices order;
  definitions::DependencyOrder schedule(graph, Selection(graph.services.size(), true), direction);
  while (const auto service = schedule.next()) {
    order.push_back(*service);
    schedule.done(*service);
  }
  return order;
}

class Planner {
 public:
  Planner(const Request& request, const Graph& old_graph, const std::vector<Assessment>& observed,
          const Graph& new_graph)
      : request_(request),
        applies_(request.verb == Verb::apply),
        old_(old_graph),
        observed_(observed),
        new_(new_graph),
        in_boot_(new_graph.boot_selection()),
        candidates_(new_graph.services.size()) {
    plan_.to_stop = plan_.to_cut_short = Selection(old_.services.size());
    plan_.services.resize(new_.services.size());
  }

  Plan make() {
    const Indices order = in_order(new_, Direction::up);
    match();
    for (const size_t service : order) find_cause(service);
    for (auto service = order.rbegin(); service != order.rend(); ++service) decide(*service);
    for (const size_t service : order) conclude(service);
    return std::move(plan_);
  }

 private:
  const std::string& name(size_t service) const { return new_.services[service].name(); }
  bool is_named(size_t service) const { return !applies_ && request_.named[service]; }
  bool is_caller(size_t service) const {
    const Indices& callers = request_.callers;
    return std::find(callers.begin(), callers.end(), plan_.services[service].former) != callers.end();
  }
  /// The boot has yet to come to it.
  bool is_left_to_boot(const Assessment& seen) const { return seen.owed == Owed::boot && request_.is_booting; }

  /// Pairs the services of the two graphs, and removes the old ones that are left over.
  void match() {
    const Selection was_in_boot = old_.boot_selection();
    std::set<std::string> new_dirs;
    for (const Node& node : new_.services) new_dirs.insert(node.definition.dir);
    std::map<std::string, size_t> liveliest_of_dir;
    for (const size_t service : in_order(old_, Direction::down)) {
      const Node& node = old_.services[service];
      size_t& liveliest = liveliest_of_dir.emplace(node.definition.dir, service).first->second;
      if (observed_[service].standing > observed_[liveliest].standing) liveliest = service;
      const auto successor = new_.find(node.name());
      if (successor && new_.services[*successor].is_longrun() == node.is_longrun()) {
        plan_.services[*successor].former = service;
      } else {
        plan_.to_stop[service] = true;
        plan_.to_cut_short[service] = request_.is_booting;
        const char* reason =
            new_dirs.contains(node.definition.dir) ? "the number of instances has changed" : "no longer defined";
        plan_.changes.push_back({Action::remove, node.name(), successor ? "its type has changed" : reason});
      }
    }
    for (size_t service = 0; service < candidates_.size(); ++service) {
      const Node& node = new_.services[service];
      const auto former = plan_.services[service].former;
      Candidate& candidate = candidates_[service];
      plan_.services[service].is_changed =
          applies_ && (!former || observed_[*former].record.is_stale || old_.services[*former].digest != node.digest);
      if (former) {
        candidate = {.seen = observed_[*former], .was_in_boot = was_in_boot[*former]};
      } else if (const auto sibling = liveliest_of_dir.find(node.definition.dir); sibling != liveliest_of_dir.end()) {
        const Assessment& model = observed_[sibling->second];
        candidate = {.seen = {.standing = std::min(model.standing, Standing::owed), .owed = model.owed},
                     .was_in_boot = was_in_boot[sibling->second]};
      }
    }
  }

  /// A new service restarts nothing. The built-ins only mark the stages of the boot, so a change passes through none of
  /// them, and services.d does not stop with each member of `user`.
  void find_cause(size_t service) {
    const Node& node = new_.services[service];
    std::optional<size_t>& cause = candidates_[service].cause;
    if (applies_ ? plan_.services[service].is_changed && old_.find(node.name())
                 : is_named(service) && request_.verb != Verb::start)
      cause = service;
    // A step does not have another one that is running run again, since that might do the same to it.
    const bool is_other_step = !request_.callers.empty() && !node.is_longrun() &&
                               candidates_[service].seen.standing == Standing::starting &&
                               (request_.verb != Verb::stop || request_.are_callers_awaited);
    if (request_.spares_dependants || is_caller(service) || is_other_step ||
        (applies_ ? node.is_builtin() : node.name() == definitions::builtin::legacy_services))
      return;
    for (const size_t need : node.needs) {
      // A changed service that stays stopped takes nothing with it.
      const Candidate& other = candidates_[need];
      if (!cause && (!applies_ || !other.is_stopped() || other.seen.is_active)) cause = other.cause;
    }
  }

  /// Whether a service has to stop, and whether it is to start. All that needs it has been decided.
  void decide(size_t service) {
    const Node& node = new_.services[service];
    Candidate& candidate = candidates_[service];
    const Plan::Successor& successor = plan_.services[service];
    const Assessment& seen = candidate.seen;
    for (const size_t dependant : node.needed_by) {
      const Candidate& other = candidates_[dependant];
      candidate.is_kept = candidate.is_kept || other.is_kept;
      // What the boot has yet to start is no reason for `apply` to wait for a service that has not changed.
      if (applies_ && is_left_to_boot(other.seen) && !other.seen.is_wanted() && !candidate.cause) continue;
      if (!other.reason.empty() || (!applies_ && other.asker)) candidate.asker = dependant;
    }
    candidate.is_leaving = candidate.was_in_boot && !in_boot_[service] && !candidate.is_kept;
    // A restart runs the oneshots above it again, and `apply` does not.
    const bool is_disturbed = successor.is_changed || candidate.cause == service ||
                              (candidate.cause && !candidate.seen.has_ended() && (node.is_longrun() || !applies_));
    const bool is_at_rest = candidate.is_stopped() && !seen.is_active && (applies_ || seen.record.state == State::down);
    candidate.stops = successor.former && (candidate.is_leaving || is_disturbed) && (!is_at_rest || is_named(service));
    if (candidate.is_leaving) return;
    candidate.reason = applies_ ? reason_to_apply(service, is_disturbed) : reason_to_switch(service);
    candidate.is_kept = candidate.is_kept || seen.is_wanted() || !candidate.reason.empty();
  }

  std::string reason_to_switch(size_t service) const {
    const Candidate& candidate = candidates_[service];
    const Assessment& seen = candidate.seen;
    if (request_.verb == Verb::stop) return "";
    if (is_named(service)) return "it was named";
    if (candidate.stops && seen.is_wanted()) return "it depends on " + name(*candidate.cause);
    const bool is_there = seen.standing == Standing::done ||
                          (seen.standing == Standing::up && seen.record.state == State::up && !candidate.stops);
    return candidate.asker && !is_there && !is_caller(service) ? name(*candidate.asker) + " needs it" : "";
  }

  std::string reason_to_apply(size_t service, bool is_disturbed) const {
    const Candidate& candidate = candidates_[service];
    const Plan::Successor& successor = plan_.services[service];
    const Assessment& seen = candidate.seen;
    const std::string need = candidate.asker && !is_caller(service) ? name(*candidate.asker) + " needs it" : "";
    const bool joins_boot = in_boot_[service] && !candidate.was_in_boot && !seen.is_wanted();
    if (candidate.is_stopped() && !joins_boot) return candidate.was_in_boot || seen.record.counts_as_up() ? "" : need;
    if (!successor.former) return "new";
    if (successor.is_changed) return "changed";
    if (joins_boot) return "now part of the boot";
    if (is_disturbed) return "it depends on " + name(*candidate.cause);
    if (seen.is_serving() || candidate.seen.has_ended()) return "";
    if (seen.record.state == State::failed) return "its last start failed";
    // Someone else is seeing to it, or its supervisor is.
    if (seen.is_wanted() || seen.owed == Owed::request || is_left_to_boot(seen)) return need;
    return seen.owed == Owed::boot ? "it should be up" : "an earlier command did not get to it";
  }

  /// Whether a service can start, and what is owed to it. All that it needs has been concluded.
  void conclude(size_t service) {
    Candidate& candidate = candidates_[service];
    Plan::Successor& successor = plan_.services[service];
    const Assessment& seen = candidate.seen;
    for (const size_t need : new_.services[service].needs) {
      const Candidate& other = candidates_[need];
      if (plan_.services[need].starts) candidate.opener = need;
      if (!candidate.opener) candidate.opener = other.opener;
      const bool is_coming = plan_.services[need].starts || plan_.services[need].owed == Owed::boot;
      candidate.is_blocked =
          candidate.is_blocked || (!is_coming && !other.seen.is_wanted() && !other.seen.is_serving());
    }
    candidate.obstacle = find_obstacle(service);
    if (candidate.obstacle && !request_.is_booting && !reason_to_return(service).empty() && can_follow(service)) {
      follow(service);
      candidate.obstacle.reset();
    }
    if (candidate.reason.empty() && !candidate.obstacle) candidate.reason = reason_to_return(service);
    successor.starts = !candidate.reason.empty() && !candidate.obstacle;
    // What was out of reach before this run, and is still the same, is none of its concern.
    if (!successor.starts && applies_ && !successor.is_changed && !candidate.is_leaving && !seen.is_wanted() &&
        seen.owed == Owed::boot) {
      candidate.reason.clear();
      candidate.stops = false;
    }
    successor.owed = find_owed(service);
    if (successor.former) {
      plan_.to_stop[*successor.former] = candidate.stops;
      plan_.to_cut_short[*successor.former] =
          (candidate.cause == service || candidate.is_leaving) && (request_.is_booting || request_.verb == Verb::stop);
    }
    if (!is_named(service)) list(service);
  }

  /// A start that is owed is made once nothing is in its way. Unlike the others, it starts none of its needs.
  std::string reason_to_return(size_t service) const {
    const Candidate& candidate = candidates_[service];
    const Assessment& seen = candidate.seen;
    const bool is_left_to_others = seen.owed == Owed::request || is_left_to_boot(seen);
    if (seen.standing != Standing::owed || is_left_to_others || candidate.is_leaving) return "";
    if (candidate.opener) return "it was down for " + name(*candidate.opener);
    return applies_ ? "what it needs is up again" : "";
  }

  bool is_missing(size_t service) const {
    return !plan_.services[service].starts && (candidates_[service].stops || !candidates_[service].seen.is_serving());
  }

  /// Whether another command is starting all that is in the way.
  bool can_follow(size_t service) const {
    const Indices& needs = new_.services[service].needs;
    return std::all_of(needs.begin(), needs.end(), [&](size_t need) {
      const Record& record = candidates_[need].seen.record;
      return !is_missing(need) || (record.requester != 0 && !record.must_stop && !candidates_[need].stops &&
                                   !candidates_[need].seen.has_ended() && !is_caller(need));
    });
  }

  /// Joins that command in waiting for those.
  void follow(size_t service) {
    for (const size_t need : new_.services[service].needs) {
      if (!is_missing(need) || candidates_[need].seen.record.requester == 0) continue;
      plan_.services[need].starts = true;
      follow(need);
    }
  }

  std::optional<size_t> find_obstacle(size_t service) const {
    const Assessment& seen = candidates_[service].seen;
    for (const size_t need : new_.services[service].needs) {
      const Candidate& other = candidates_[need];
      // Only what a step asks for, or takes down on the way, goes ahead of that step.
      const bool is_asked_for = is_named(service) || (!applies_ && candidates_[service].asker) || seen.is_wanted() ||
                                seen.owed == Owed::restart;
      if (plan_.services[need].starts || (is_caller(need) && is_asked_for)) continue;
      // A oneshot that is done does not hide that `apply` leaves its need down.
      const Node& node = new_.services[need];
      if (applies_ && !node.is_longrun() && !node.is_builtin() && other.obstacle && candidates_[*other.obstacle].stops)
        return other.obstacle;
      // What was running may do without a need that was stopped behind s6-rc's back.
      const bool was_done_without =
          (seen.is_wanted() || seen.owed == Owed::restart) && other.seen.record.counts_as_up();
      if (other.stops || !(other.seen.is_serving() || was_done_without))
        return other.obstacle && other.seen.standing != Standing::stopped ? other.obstacle : need;
    }
    return std::nullopt;
  }

  Owed find_owed(size_t service) const {
    const Candidate& candidate = candidates_[service];
    const Assessment& seen = candidate.seen;
    const bool is_owed = seen.owed != Owed::none && seen.owed != Owed::request;
    if (candidate.is_leaving) return Owed::none;
    if (request_.verb == Verb::stop && candidate.stops)
      return !is_named(service) && (seen.is_wanted() || is_owed) ? Owed::need : Owed::none;
    if (seen.owed == Owed::need && request_.is_booting && in_boot_[service] && candidate.obstacle && candidate.opener &&
        !candidate.is_blocked)
      return Owed::boot;
    if (candidate.reason.empty()) return seen.owed;
    if (candidate.stops && (seen.is_wanted() || !applies_)) return Owed::restart;
    if (applies_ && seen.owed == Owed::boot && !request_.is_booting) return Owed::apply;
    if (is_owed && (seen.owed != Owed::need || candidate.obstacle)) return seen.owed;
    if (is_owed) return Owed::restart;
    if (applies_) return candidate.obstacle && candidates_[*candidate.obstacle].is_stopped() ? Owed::need : Owed::apply;
    return seen.standing == Standing::up && seen.record.state == State::up ? Owed::none : Owed::request;
  }

  void list(size_t service) {
    const Candidate& candidate = candidates_[service];
    const Plan::Successor& successor = plan_.services[service];
    const bool is_running = candidate.seen.is_wanted();
    const auto add = [&](Action action, std::string reason) {
      plan_.changes.push_back({action, name(service), std::move(reason)});
    };
    if (successor.starts) return add(candidate.stops && is_running ? Action::restart : Action::start, candidate.reason);
    if (!candidate.reason.empty()) {
      const bool has_failed = candidates_[*candidate.obstacle].seen.has_ended();
      plan_.is_held_by_failure = plan_.is_held_by_failure || has_failed;
      const Candidate& other = candidates_[*candidate.obstacle];
      const bool is_coming = !other.stops && (other.seen.is_wanted() || is_left_to_boot(other.seen));
      const char* state = has_failed ? "has failed" : is_coming ? "is not up yet" : "is stopped";
      return add(Action::wait, text("it needs {}, which {}", name(*candidate.obstacle), state));
    }
    if (!successor.former)
      return add(Action::add, in_boot_[service] ? "new; it stays stopped" : "new, and not part of the boot");
    if (candidate.stops && candidate.is_leaving) return add(Action::stop, "no longer part of the boot");
    if (successor.is_changed) return add(Action::update, "changed; it stays stopped");
    if (candidate.stops && candidate.seen.is_active) add(Action::stop, "it depends on " + name(*candidate.cause));
  }

  const Request& request_;
  bool applies_;
  const Graph& old_;
  const std::vector<Assessment>& observed_;
  const Graph& new_;
  Selection in_boot_;
  std::vector<Candidate> candidates_;
  Plan plan_;
};

}  // namespace

const char* name_of(Change::Action action) {
  constexpr std::array names{"remove", "stop", "add", "update", "start", "restart", "wait"};
  return names[static_cast<size_t>(action)];
}

Plan make_plan(const Request& request, const Graph& old_graph, const std::vector<Assessment>& observed,
               const Graph& new_graph) {
  return Planner(request, old_graph, observed, new_graph).make();
}

}  // namespace senary::rc
