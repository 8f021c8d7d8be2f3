#include "senary/operations/overview.hpp"

#include <unistd.h>

#include <algorithm>
#include <set>

#include "senary/container/boot_state.hpp"
#include "senary/sys/signals.hpp"

namespace senary::operations {
namespace {

using control::Diagnosis;
using control::State;

/// A daemon's start may be this far from the life of the `run` that made it, by rounding or by a second fork.
constexpr Millis fork_margin = 100ms;

/// Processes that an init has adopted, as opposed to those that it supervises.
std::vector<WallTime> find_orphan_starts(const ServiceList& list) {
  std::set<pid_t> supervised;
  for (const auto& name : list.names().ignoring_error()) {
    const auto entry = list.find(name);
    if (!entry || !entry->dir) continue;
    supervised.insert(entry->dir->status().ignoring_error().pid);
    if (const auto logger = entry->dir->logger()) supervised.insert(logger->status().ignoring_error().pid);
  }
  const auto processes = list_processes().ignoring_error();
  std::set<pid_t> adopters{1};
  for (const ProcessInfo& one : processes) {
    if (one.name == "s6-svscan") adopters.insert(one.pid);
  }
  const WallTime booted_at = wall_now() - since_boot();
  std::vector<WallTime> starts;
  for (const ProcessInfo& one : processes) {
    const bool is_ours = one.name.starts_with("senary") || one.name == "s6-supervise" || one.name == "s6-svscan";
    if (adopters.contains(one.parent) && !one.inert && !is_ours && !supervised.contains(one.pid))
      starts.push_back(booted_at + from_ticks(one.start_time));
  }
  return starts;
}

}  // namespace

Overview::Overview(const ServiceList& list) : list_(list), live_(list.live()) {
  if (live_ == nullptr) return;
  const rc::Graph& graph = live_->graph();
  is_booting_ = boot_state::phase() == boot_state::Phase::booting;
  in_boot_ = graph.boot_selection();
  rc::Selection owed;
  for (size_t node = 0; node < graph.services.size(); ++node)
    owed.push_back(live_->record(node).owed != rc::Owed::none);
  definitions::DependencyOrder order(graph, owed, rc::Direction::up);
  for (auto node = order.next(); node; order.done(*node), node = order.next()) {
    for (const size_t need : graph.services[*node].needs) {
      if (assess(need).is_serving()) continue;
      const bool is_passed_on = assess(need).standing == rc::Standing::owed && obstacles_.contains(need);
      const size_t obstacle = is_passed_on ? obstacles_[need] : need;
      if (!obstacles_.contains(*node) || assess(obstacle).standing == rc::Standing::failed)
        obstacles_[*node] = obstacle;
    }
  }
}

const rc::Assessment& Overview::assess(size_t node) {
  if (!assessments_.contains(node)) assessments_[node] = live_->assess(node).ignoring_error();
  return assessments_[node];
}

Diagnosis Overview::of_oneshot(size_t node) const {
  const rc::Record& record = live_->record(node);
  Diagnosis found{.changed_at = record.changed_at, .age = std::max<Duration>(wall_now() - record.changed_at, 0ms)};
  if (record.wait_status) found.last_exit = shell_exit_code(*record.wait_status);
  switch (record.state) {
    case rc::State::up: found.state = State::done; break;
    case rc::State::starting: found.state = State::starting; break;
    case rc::State::stopping: found.state = State::stopping; break;
    case rc::State::failed: found.state = State::failed; break;
    case rc::State::skipped: found.state = State::skipped; break;
    default:
      found.reason = record.wait_status ? Diagnosis::Reason::stopped : Diagnosis::Reason::never_started;
      found.note = "stopped";
  }
  // A stage of the boot is up even if one of its scripts has failed, so that the boot goes on.
  if (found.state == State::done && found.last_exit.value_or(0) != 0 && live_->graph().services[node].is_builtin())
    found.state = State::failed;
  if (found.state == State::failed || found.state == State::skipped) found.note = live_->problem(node);
  found.ready = found.state == State::done;
  found.unwell = found.state == State::failed || found.state == State::starting;
  return found;
}

std::string Overview::predecessor_of(size_t node) {
  for (const size_t earlier : live_->graph().services[node].after) {
    const rc::Standing standing = assess(earlier).standing;
    if (standing == rc::Standing::starting || standing == rc::Standing::owed)
      return live_->graph().services[earlier].name();
  }
  return "its turn";
}

/// For a service of s6-rc that is down.
void Overview::add_record(size_t node, Diagnosis& found) {
  using rc::Owed;
  const rc::Assessment& seen = assess(node);
  const bool is_owed = seen.standing == rc::Standing::owed;
  if (seen.standing == rc::Standing::failed || (is_owed && seen.record.state == rc::State::failed)) {
    found.state = State::failed;
    found.note = live_->problem(node);
    found.unwell = true;
    return;
  }
  if (!is_owed) {
    const char* cause = live_->graph().services[node].definition.is_manual
                            ? ": it is manual; senary start starts it"
                            : ": it is in no bundle that the boot starts";
    if (found.reason == Diagnosis::Reason::never_started)
      found.note = text("not started{}", in_boot_[node] ? "" : cause);
    return;
  }
  const auto obstacle = obstacles_.find(node);
  const bool is_held = obstacle != obstacles_.end();
  const std::string need = is_held ? live_->graph().services[obstacle->second].name() : predecessor_of(node);
  const rc::Standing cause = is_held ? assess(obstacle->second).standing : rc::Standing::up;
  const bool is_awaited = seen.owed == Owed::request || (is_booting_ && in_boot_[node] && seen.owed != Owed::need);
  // A need that is missing fails the health check by itself, unless someone has stopped it.
  found.unwell = !is_awaited && !(seen.owed == Owed::need && is_held);
  if (cause == rc::Standing::failed) {
    found.note = text("not started: it needs {}, which failed", need);
  } else if (cause == rc::Standing::stopped) {
    found.note = text("it needs {0}, which is stopped; senary start {0} starts both", need);
  } else if (is_awaited) {
    found.note = "waiting for " + need;
  } else if (seen.owed == Owed::restart) {
    found.note = "a restart stopped it and did not bring it back; senary start does";
  } else if (seen.owed == Owed::boot) {
    found.note = "not started: the boot ended before its turn; senary start starts it";
  } else if (seen.owed == Owed::apply) {
    found.note = "not started yet; if senary apply has ended, run it again";
  } else {
    found.note = "it was stopped with a service that it needs; senary start brings it back";
  }
}

bool Overview::leaves_daemon(const ServiceDir& service) {
  if (!orphan_starts_) orphan_starts_ = find_orphan_starts(list_);
  const Millis uptime = service.under_senary() ? service.history().last_uptime : 1s;
  for (const Death& death : service.deaths().ignoring_error()) {
    const auto is_its = [&](WallTime start) {
      return start > death.at - uptime - fork_margin && start < death.at + fork_margin;
    };
    if (std::any_of(orphan_starts_->begin(), orphan_starts_->end(), is_its)) return true;
  }
  return false;
}

Row Overview::row_of(const Entry& entry) {
  Diagnosis found = entry.dir ? control::examine(*entry.dir) : of_oneshot(*entry.node);
  if (entry.node && (found.reason == Diagnosis::Reason::stopped || found.reason == Diagnosis::Reason::never_started))
    add_record(*entry.node, found);
  if (found.reason == Diagnosis::Reason::keeps_exiting_0 && leaves_daemon(*entry.dir)) {
    found.note +=
        "; it leaves a process behind, so it probably forks: keep it in the foreground, or use senary add "
        "--pid-file, s6-background-watch PIDFILE or s6-fghack";
  }
  return {entry.name, std::move(found)};
}

Result<std::vector<Row>> Overview::rows() {
  std::vector<Row> all;
  for (const auto& name : TRY(list_.names())) {
    const auto entry = list_.find(name);
    if (entry.failed_with(ENOENT)) continue;
    if (!entry) {
      all.push_back({name, {.state = State::unknown, .note = entry.error().message, .unwell = true}});
      continue;
    }
    Row row = row_of(*entry);
    const bool is_builtin = entry->node && live_->graph().services[*entry->node].is_builtin();
    const bool is_visible = row.diagnosis.state != State::unsupervised && row.diagnosis.state != State::unknown;
    if (!is_builtin || row.diagnosis.unwell) all.push_back(std::move(row));
    if (const auto log = entry->dir && is_visible ? entry->dir->logger() : Error()) {
      if (Diagnosis logger = control::examine(*log); logger.unwell) all.push_back({name + "/log", std::move(logger)});
    }
  }
  return all;
}

}  // namespace senary::operations
