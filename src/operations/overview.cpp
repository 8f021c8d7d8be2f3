#include "senary/operations/overview.hpp"

#include <unistd.h>

#include <algorithm>
#include <set>

#include "senary/sys/signals.hpp"

namespace senary::operations {
namespace {

using control::Diagnosis;
using control::State;

/// A failed start still speaks for a longrun that has changed this soon after it, as by being stopped for it.
constexpr Millis failure_aftermath = 30s;
/// A daemon's start may be this far from the life of the `run` that made it, by rounding or by a second fork.
constexpr Millis fork_margin = 100ms;

std::vector<std::optional<size_t>> find_obstacles(const rc::Live& live) {
  const rc::Graph& graph = live.graph();
  const auto has_failed = [&](size_t node) { return live.record(node).state == rc::State::failed; };
  std::vector<std::optional<size_t>> obstacles(graph.services.size());
  definitions::DependencyOrder order(graph, rc::Selection(graph.services.size(), true), rc::Direction::up);
  for (auto node = order.next(); node; order.done(*node), node = order.next()) {
    for (const size_t need : graph.services[*node].needs) {
      const bool is_obstacle = has_failed(need) || live.record(need).state == rc::State::starting;
      const std::optional<size_t> found = is_obstacle ? need : obstacles[need];
      if (found && !(obstacles[*node] && has_failed(*obstacles[*node]))) obstacles[*node] = found;
    }
  }
  return obstacles;
}

/// A run that was still stopping when a restart gave up on it does not count.
bool has_run_since_restart(const rc::Live& live, size_t node) {
  const rc::Record& record = live.record(node);
  const auto dir = live.service_dir(node);
  const auto deaths = dir ? dir->deaths().ignoring_error() : std::vector<Death>();
  const auto is_later = [&](const Death& death) { return death.at > record.changed_at; };
  return std::count_if(deaths.begin(), deaths.end(), is_later) > (record.wait_status ? 0 : 1);
}

/// The record of a longrun whose start has failed stays as it is when a restart succeeds.
bool is_missing(const rc::Live& live, size_t node) {
  if (live.record(node).counts_as_up()) return false;
  const auto dir = live.graph().services[node].is_longrun() ? live.service_dir(node) : Error();
  return !dir || control::examine(*dir).state != State::up;
}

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
  obstacles_ = find_obstacles(*live_);
  in_boot_ = live_->graph().boot_selection();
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
  if (found.state == State::failed || found.state == State::skipped) found.note = live_->problem(node);
  found.ready = found.state == State::done;
  found.unwell = found.state == State::failed || found.state == State::starting;
  return found;
}

/// For a service of s6-rc that is down.
void Overview::add_record(size_t node, Diagnosis& found) const {
  const rc::Record& record = live_->record(node);
  const WallTime changed_at = found.changed_at;
  if (record.state == rc::State::failed && changed_at < record.changed_at + failure_aftermath) {
    found.state = State::failed;
    found.note = live_->problem(node);
    found.unwell = true;
    return;
  }
  const bool is_longrun = live_->graph().services[node].is_longrun();
  const bool has_run = found.reason != Diagnosis::Reason::never_started;
  // Someone may have started and stopped a longrun by hand since, and then it is down because they want it so.
  const bool is_current = !is_longrun || !has_run || changed_at < record.changed_at + fork_margin;
  const bool is_left =
      record.state == rc::State::left_by_restart && !(is_longrun && has_run_since_restart(*live_, node));
  found.unwell = is_left || (is_current && record.state == rc::State::missed_by_boot);
  if (record.pending != rc::Pending::none) {
    const rc::Indices& needs = live_->graph().services[node].needs;
    const auto absent = std::find_if(needs.begin(), needs.end(), [&](size_t need) { return is_missing(*live_, need); });
    // A need that is missing fails the health check by itself, unless someone has stopped it.
    found.unwell = absent == needs.end();
    found.note = found.unwell
                     ? "not started yet; if senary apply has ended, run it again"
                     : text("it needs {}; once that is up, run senary apply", live_->graph().services[*absent].name());
  } else if (is_left) {
    found.note = "a restart stopped it and did not bring it back; senary start does";
  } else if (has_run) {
    return;
  } else if (const auto obstacle = obstacles_[node]; obstacle && live_->record(*obstacle).state == rc::State::failed) {
    found.note = text("not started: it needs {}, which failed", live_->graph().services[*obstacle].name());
  } else if (found.unwell) {
    found.note = "not started: the boot ended before its turn; senary start starts it";
  } else if (!in_boot_[node]) {
    found.note = "not started: it is in no bundle that the boot starts";
  } else {
    found.note = obstacle ? "waiting for " + live_->graph().services[*obstacle].name() : "not started";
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
