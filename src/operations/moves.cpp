#include "senary/operations/moves.hpp"

#include <unistd.h>

#include <algorithm>
#include <list>
#include <set>

#include "senary/container/boot_state.hpp"
#include "senary/operations/logs.hpp"

namespace senary::operations {
namespace {

using control::Order;
using control::Outcome;
using rc::Direction;

constexpr size_t tail_lines = 10;
/// How long a logger may need for a dead service's last words.
constexpr Millis logging_lag = 100ms;

void explain(const ServiceList& list, const Entry& entry, Direction direction, const std::string& cause) {
  report::error(failure(0, "unable to {} {}: {}", direction == Direction::up ? "start" : "stop", entry.name, cause));
  if (direction == Direction::down || !entry.dir) return;
  sleep_until(now() + logging_lag - std::min<Duration>(control::examine(*entry.dir).age, logging_lag));
  const Strings lines = recent_lines(list, entry, tail_lines);
  if (!lines.empty()) report::line("The end of its log:");
  for (const auto& line : lines) report::line("  " + line);
}

Result<bool> move_at_once(const ServiceList& list, rc::Worker& worker, std::span<const Entry* const> entries,
                          const Order& order) {
  const Direction direction = order.goal == Order::Goal::up ? Direction::up : Direction::down;
  std::list<control::WatchedMove> moves;
  std::set<const Entry*> pending;
  bool has_failed = false;
  const auto fail = [&](const Entry* entry, const std::string& cause) {
    has_failed = true;
    explain(list, *entry, direction, cause);
  };
  for (const Entry* entry : entries) {
    auto dir = ServiceDir::open(entry->dir->path());
    if (dir && !dir->supervised().value_or(true)) dir = Error{ENXIO, control::examine(*dir).note};
    if (!dir) {
      fail(entry, dir.error().message);
      continue;
    }
    control::WatchedMove& move = moves.emplace_back(worker.loop(), std::move(*dir));
    const auto begun = move.begin(order, [&, entry](Outcome outcome) {
      pending.erase(entry);
      if (outcome == Outcome::skipped) report::warning("{} is skipped: {}", entry->name, move.trouble());
      if (outcome == Outcome::failed) fail(entry, move.trouble());
      if (outcome == Outcome::timed_out) fail(entry, "timed out: " + control::examine(*entry->dir).note);
    });
    if (begun) pending.insert(entry);
    if (!begun) fail(entry, begun.error().message);
  }
  const auto activity = [&] {
    Strings names;
    for (const Entry* entry : pending) names.push_back(entry->name);
    return join(names, ", ");
  };
  // Each move ends at the deadline by itself, and says more than the worker could.
  TRY(worker.await([&] { return pending.empty(); }, activity, never));
  return !has_failed;
}

}  // namespace

Result<> Execution::make_plan(rc::Request request, const rc::Graph& graph) {
  const rc::Graph& live_graph = live_.graph();
  // A command on one of thousands of services looks only at those that it can touch.
  rc::Selection related(live_graph.services.size(), true);
  if (request.verb != rc::Request::Verb::apply) {
    related = request.verb == rc::Request::Verb::start
                  ? request.named
                  : live_graph.closure(request.named, Direction::down,
                                       live_graph.find(definitions::builtin::legacy_services));
    for (size_t service = 0; service < related.size(); ++service)
      related[service] = related[service] || live_.record(service).owed != rc::Owed::none;
    related = live_graph.closure(related, Direction::up);
  }
  observed_.clear();
  for (size_t service = 0; service < related.size(); ++service) {
    const rc::Record& record = live_.record(service);
    observed_.push_back(related[service] ? TRY(live_.assess(service)) : assess(record, nullptr));
  }
  rc::Selection calling;
  for (const rc::Assessment& seen : observed_) calling.push_back(seen.record.command == worker_.context().caller);
  calling = live_graph.closure(calling, Direction::up);
  for (size_t service = 0; service < calling.size(); ++service) {
    const rc::Record& record = live_.record(service);
    if (calling[service] && record.is_held_down() && record.requester != live_.ticket())
      request.are_callers_awaited = worker_.context().are_callers_awaited = true;
    if (!calling[service] || record.command == 0) continue;
    request.callers.push_back(service);
    worker_.context().calling_steps.insert(record.command);
  }
  request.is_booting = boot_state::phase() == boot_state::Phase::booting;
  plan_ = rc::make_plan(request, live_graph, observed_, graph);
  return {};
}

void Execution::request_stop(size_t service, rc::Owed owed) {
  live_.request(service, observed_[service], true, owed);
  live_.edit(service).cuts_short = plan_.to_cut_short[service];
}

Result<bool> Execution::move(const rc::Selection& goals, Direction direction,
                             const rc::Worker::Condition& is_obsolete) {
  const rc::Transition& transition = *TRY(worker_.move(goals, direction, is_obsolete));
  if (is_obsolete && is_obsolete()) return true;
  for (const auto& [name, failed] : transition.failures())
    explain(list_, list_.find(name).value_or({.name = name}), direction, failed.cause);
  return transition.succeeded();
}

Strings Execution::give_up() {
  Strings left_down;
  if (rc::is_shutting_down() || !worker_.lock_to_leave()) return left_down;
  live_.release();
  const auto serves = [&](size_t need) { return live_.assess(need).ignoring_error().is_serving(); };
  for (size_t service = 0; service < live_.graph().services.size(); ++service) {
    const rc::Node& node = live_.graph().services[service];
    const rc::Record& record = live_.record(service);
    if (record.owed != rc::Owed::restart || record.requester != live_.ticket()) continue;
    const bool has_not_moved = record.state == rc::State::up || record.state == rc::State::starting;
    const auto dir = live_.service_dir(node.name());
    if (has_not_moved) {
      live_.edit(service).owed = rc::Owed::none;
    } else if (dir && !record.is_stale && std::all_of(node.needs.begin(), node.needs.end(), serves) && dir->send("U")) {
      live_.set(service, rc::State::starting).owed = rc::Owed::none;
    } else {
      left_down.push_back(node.name());
    }
  }
  live_.unlock();
  return left_down;
}

Result<bool> move_directly(const ServiceList& list, rc::Worker& worker, const std::vector<const Entry*>& entries,
                           Order order) {
  order.deadline = worker.deadline();
  bool has_succeeded = true;
  for (std::span rest = entries; !rest.empty();) {
    const size_t count = std::min(rest.size(), control::most_moves());
    has_succeeded = TRY(move_at_once(list, worker, rest.first(count), order)) && has_succeeded;
    rest = rest.subspan(count);
  }
  return has_succeeded;
}

bool is_called_by_service(const ServiceList& list) {
  const pid_t session = getsid(0);
  // A session that lies outside our PID namespace has no number.
  const Strings names = session != 0 ? list.names().ignoring_error() : Strings();
  return std::any_of(names.begin(), names.end(), [&](const std::string& name) {
    const auto entry = list.find(name);
    return entry && entry->dir && entry->dir->status().ignoring_error().pid == session;
  });
}

}  // namespace senary::operations
