#include "senary/operations/moves.hpp"

#include <unistd.h>

#include <list>
#include <set>

#include "senary/operations/logs.hpp"

namespace senary::operations {
namespace {

using control::Order;
using control::Outcome;
using rc::Direction;

constexpr size_t tail_lines = 10;
/// How long a logger may need for a dead service's last words.
constexpr Millis logging_lag = 100ms;

void explain(const Entry& entry, Direction direction, const std::string& cause) {
  report::error(failure(0, "unable to {} {}: {}", direction == Direction::up ? "start" : "stop", entry.name, cause));
  if (direction == Direction::down || !entry.dir) return;
  sleep_until(now() + logging_lag - std::min<Duration>(control::examine(*entry.dir).age, logging_lag));
  const Strings lines = recent_lines(entry, tail_lines);
  if (!lines.empty()) report::line("The end of its log:");
  for (const auto& line : lines) report::line("  " + line);
}

Result<bool> move_at_once(rc::Worker& worker, std::span<const Entry* const> entries, const Order& order) {
  const Direction direction = order.goal == Order::Goal::up ? Direction::up : Direction::down;
  std::list<control::WatchedMove> moves;
  std::set<const Entry*> pending;
  bool has_failed = false;
  const auto fail = [&](const Entry* entry, const std::string& cause) {
    has_failed = true;
    explain(*entry, direction, cause);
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

Result<bool> move_in_order(const ServiceList& list, rc::Worker& worker, const rc::Selection& selection,
                           Direction direction, rc::Selection spared) {
  const rc::Live& live = *list.live();
  const rc::Transition& transition = *TRY(worker.move(selection, direction, std::move(spared)));
  for (const size_t index : transition.failed()) {
    const std::string& name = live.graph().services[index].name();
    explain(list.find(name).value_or({.name = name}), direction, live.problem(index));
  }
  return transition.succeeded();
}

Result<bool> move_directly(rc::Worker& worker, const std::vector<const Entry*>& entries, Order order) {
  order.deadline = worker.deadline();
  bool has_succeeded = true;
  for (std::span rest = entries; !rest.empty();) {
    const size_t count = std::min(rest.size(), control::most_moves());
    has_succeeded = TRY(move_at_once(worker, rest.first(count), order)) && has_succeeded;
    rest = rest.subspan(count);
  }
  return has_succeeded;
}

Result<bool> hold_trial(rc::Worker& worker, const std::vector<const Entry*>& entries) {
  return move_directly(worker, entries, {.goal = Order::Goal::up, .crash_fails = true, .trial = control::usual_trial});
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
