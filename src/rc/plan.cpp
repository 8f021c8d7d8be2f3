#include "senary/rc/plan.hpp"

#include <algorithm>
#include <array>
#include <set>

namespace senary::rc {
namespace {

using Action = Change::Action;
using Kind = Observed::Kind;

/// What is known of a service of the new graph while the plan is made.
struct Candidate {
  /// Its own state, or for a new instance that of the others. Any other new service counts as stopped.
  Observed seen = {};
  bool was_in_boot = false;
  /// The changed service that it is, or depends on.
  std::optional<size_t> cause = std::nullopt;
  /// It is going to be up, or something that needs it is.
  bool is_kept = false;
  bool is_leaving = false;
  /// Why it is to start; empty if it is not.
  std::string reason = {};
  /// The service that keeps it from starting.
  std::optional<size_t> obstacle = std::nullopt;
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
  Planner(const Graph& old_graph, const std::vector<Observed>& observed, const Graph& new_graph)
      : old_(old_graph),
        observed_(observed),
        new_(new_graph),
        in_boot_(new_graph.boot_selection()),
        candidates_(new_graph.services.size()) {
    plan_.to_stop.resize(old_.services.size());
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

  /// Pairs the services of the two graphs, and removes the old ones that are left over.
  void match() {
    const Selection was_in_boot = old_.boot_selection();
    std::set<std::string> new_dirs;
    for (const Node& node : new_.services) new_dirs.insert(node.definition.dir);
    std::map<std::string, size_t> liveliest_of_dir;
    for (const size_t service : in_order(old_, Direction::down)) {
      const Node& node = old_.services[service];
      size_t& liveliest = liveliest_of_dir.emplace(node.definition.dir, service).first->second;
      if (observed_[service].kind > observed_[liveliest].kind) liveliest = service;
      const auto successor = new_.find(node.name());
      if (successor && new_.services[*successor].is_longrun() == node.is_longrun()) {
        plan_.services[*successor].former = service;
      } else {
        plan_.to_stop[service] = true;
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
          !former || observed_[*former].record.is_stale || old_.services[*former].digest != node.digest;
      if (former) {
        candidate = {.seen = observed_[*former], .was_in_boot = was_in_boot[*former]};
      } else if (const auto sibling = liveliest_of_dir.find(node.definition.dir); sibling != liveliest_of_dir.end()) {
        const bool is_stopped = observed_[sibling->second].kind == Kind::stopped;
        candidate = {.seen = {.kind = is_stopped ? Kind::stopped : Kind::overdue},
                     .was_in_boot = was_in_boot[sibling->second]};
      }
    }
  }

  /// A new service restarts nothing. Nor does a change pass through a built-in, which only marks a stage of the boot.
  void find_cause(size_t service) {
    const Node& node = new_.services[service];
    std::optional<size_t>& cause = candidates_[service].cause;
    if (node.is_builtin()) return;
    if (plan_.services[service].is_changed && old_.find(node.name())) cause = service;
    for (const size_t need : node.needs) {
      // A service that stays stopped takes nothing with it.
      const Observed& seen = candidates_[need].seen;
      if (!cause && (seen.kind != Kind::stopped || seen.has_process)) cause = candidates_[need].cause;
    }
  }

  /// Whether a service is wanted and has to stop first. All that needs it has been decided.
  void decide(size_t service) {
    const Node& node = new_.services[service];
    Candidate& candidate = candidates_[service];
    Plan::Successor& successor = plan_.services[service];
    const Observed& seen = candidate.seen;
    std::optional<size_t> asker;
    for (const size_t dependant : node.needed_by) {
      candidate.is_kept = candidate.is_kept || candidates_[dependant].is_kept;
      if (!candidates_[dependant].reason.empty()) asker = dependant;
    }
    candidate.is_leaving = candidate.was_in_boot && !in_boot_[service] && !candidate.is_kept;
    const bool is_disturbed =
        successor.is_changed || (candidate.cause && node.is_longrun() && seen.kind != Kind::ended);
    if (successor.former) {
      plan_.to_stop[*successor.former] =
          (candidate.is_leaving || is_disturbed) && (seen.kind != Kind::stopped || seen.has_process);
    }
    if (candidate.is_leaving) return;
    candidate.reason = reason_to_start(service, is_disturbed, asker);
    candidate.is_kept = candidate.is_kept || seen.kind == Kind::running || !candidate.reason.empty();
    if (candidate.reason.empty()) return;
    const bool was_running = seen.kind == Kind::running || seen.record.pending == Pending::restart;
    successor.pending = was_running ? Pending::restart : Pending::start;
  }

  std::string reason_to_start(size_t service, bool is_disturbed, std::optional<size_t> asker) const {
    const Candidate& candidate = candidates_[service];
    const Plan::Successor& successor = plan_.services[service];
    const Observed& seen = candidate.seen;
    const bool joins_boot = in_boot_[service] && !candidate.was_in_boot && seen.kind != Kind::running;
    if (seen.kind == Kind::stopped && !joins_boot) {
      const bool may_be_pulled_in = asker && !candidate.was_in_boot && !seen.record.counts_as_up();
      return may_be_pulled_in ? name(*asker) + " needs it" : "";
    }
    if (!successor.former) return "new";
    if (successor.is_changed) return "changed";
    if (joins_boot) return "now part of the boot";
    if (is_disturbed) return text("it depends on {}", name(*candidate.cause));
    if (seen.record.pending != Pending::none) return "an earlier apply did not get to it";
    if (seen.kind == Kind::overdue) return "it should be up";
    if (seen.kind != Kind::running || seen.is_serving) return "";
    if (seen.record.state == State::failed) return "its last start failed";
    return asker ? name(*asker) + " needs it" : "";
  }

  /// Whether a service that is wanted can start. All that it needs has been concluded.
  void conclude(size_t service) {
    Candidate& candidate = candidates_[service];
    Plan::Successor& successor = plan_.services[service];
    const bool stops = successor.former && plan_.to_stop[*successor.former];
    const bool is_running = candidate.seen.kind == Kind::running;
    const auto list = [&](Action action, std::string reason) {
      plan_.changes.push_back({action, name(service), std::move(reason)});
    };
    if (successor.pending == Pending::none) {
      if (!successor.former)
        return list(Action::add, in_boot_[service] ? "new; it stays stopped" : "new, and not part of the boot");
      if (stops && candidate.is_leaving) return list(Action::stop, "no longer part of the boot");
      if (successor.is_changed) return list(Action::update, "changed; it stays stopped");
      if (stops) list(Action::stop, text("it depends on {}, and is not wanted up", name(*candidate.cause)));
      return;
    }
    candidate.obstacle = find_obstacle(service);
    successor.starts = !candidate.obstacle;
    if (successor.starts) return list(stops && is_running ? Action::restart : Action::start, candidate.reason);
    // What was out of reach before this run, and is still the same, is none of its concern.
    if (!successor.is_changed && candidate.was_in_boot && !(stops && is_running) &&
        candidate.seen.record.pending == Pending::none) {
      successor.pending = Pending::none;
      if (stops) plan_.to_stop[*successor.former] = false;
      return;
    }
    const bool has_failed = candidates_[*candidate.obstacle].seen.kind == Kind::ended;
    plan_.is_held_by_failure = plan_.is_held_by_failure || has_failed;
    list(Action::wait,
         text("it needs {}, which {}", name(*candidate.obstacle), has_failed ? "has failed" : "is stopped"));
  }

  std::optional<size_t> find_obstacle(size_t service) const {
    for (const size_t need : new_.services[service].needs) {
      const Candidate& other = candidates_[need];
      const Observed& seen = other.seen;
      if (plan_.services[need].starts) continue;
      const bool was_done_without = plan_.services[service].pending == Pending::restart && seen.record.counts_as_up();
      const bool stops = plan_.services[need].former && plan_.to_stop[*plan_.services[need].former];
      if (stops || !(seen.is_serving || was_done_without)) return other.obstacle ? other.obstacle : need;
    }
    return std::nullopt;
  }

  const Graph& old_;
  const std::vector<Observed>& observed_;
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

Plan make_plan(const Graph& old_graph, const std::vector<Observed>& observed, const Graph& new_graph) {
  return Planner(old_graph, observed, new_graph).make();
}

}  // namespace senary::rc
