#include "senary/operations/condition.hpp"

#include <sys/wait.h>

#include <algorithm>
#include <array>

#include "senary/protocol/boot_state.hpp"
#include "senary/sys/signals.hpp"

namespace senary::operations {
namespace {

using rc::Standing;

/// Under stock s6, which keeps only a tally: this many deaths within the window are a crash loop.
constexpr size_t deaths_in_a_loop = 3;
constexpr Millis loop_window = 30s;

Duration since(WallTime then) { return std::max<Duration>(wall_now() - then, 0ms); }

/// Why a service of s6-rc that has never been started is down.
std::string why_not_started(const rc::Live& live, size_t node) {
  const rc::Graph& graph = live.graph();
  rc::Selection self(graph.services.size());
  self[node] = true;
  const rc::Selection needed = graph.closure(self, rc::Direction::up);
  std::string waits_for;
  for (size_t index = 0; index < needed.size(); ++index) {
    if (!needed[index] || index == node) continue;
    const Standing standing = live.record(index).standing;
    if (standing == Standing::failed)
      return text("not started: it needs {}, which failed", graph.services[index].name());
    if (standing == Standing::starting) waits_for = graph.services[index].name();
  }
  if (!graph.closure(*graph.select({rc::builtin::top}), rc::Direction::up)[node])
    return "not started: it is in no bundle that the boot starts";
  return waits_for.empty() ? "not started" : "waiting for " + waits_for;
}

Condition examine_oneshot(const rc::Live& live, const Subject& subject) {
  const rc::Record& record = live.record(*subject.node);
  Condition found{.name = subject.name, .age = since(record.changed_at)};
  if (record.wait_status) found.last_exit = shell_exit_code(*record.wait_status);
  const std::string problem = live.problem(*subject.node);
  switch (record.standing) {
    case Standing::up: found.state = State::done; break;
    case Standing::starting: found.state = State::starting; break;
    case Standing::stopping: found.state = State::stopping; break;
    case Standing::failed: found.state = State::failed; break;
    case Standing::skipped: found.state = State::skipped; break;
    case Standing::down: found.note = record.wait_status ? "stopped" : why_not_started(live, *subject.node); break;
  }
  if (found.state == State::failed || found.state == State::skipped) found.note = problem;
  found.ready = found.state == State::done;
  found.unwell = found.state == State::failed || found.state == State::starting;
  return found;
}

class LongrunExamination {
 public:
  LongrunExamination(const Roster& roster, const Subject& subject, const Status& status)
      : live_(subject.node ? roster.live() : nullptr),
        subject_(subject),
        dir_(*subject.dir),
        status_(status),
        history_(dir_.history()),
        deaths_(dir_.deaths().ignoring_error()),
        under_senary_(dir_.under_senary()),
        last_exit_(describe_exit(status.wait_status)) {}

  Condition result() const {
    Condition found{.name = subject_.name, .age = since(status_.changed_at)};
    const size_t deaths_followed_by_a_start = deaths_.size() - (status_.up() || deaths_.empty() ? 0 : 1);
    found.restarts = under_senary_ ? history_.restarts : static_cast<unsigned>(deaths_followed_by_a_start);
    if (has_died()) found.last_exit = shell_exit_code(status_.wait_status);
    if (status_.up()) {
      while_up(found);
    } else if (status_.finishing) {
      found.state = status_.want_up ? State::backoff : State::stopping;
      found.note = text("ended with {}; finish is running", last_exit_);
    } else {
      status_.want_up ? while_awaited(found) : while_at_rest(found);
    }
    found.unwell =
        found.unwell || found.state == State::failed || found.state == State::backoff || found.state == State::starting;
    return found;
  }

 private:
  bool has_died() const { return !deaths_.empty() || status_.wait_status != 0 || history_.restarts > 0; }

  /// It has died repeatedly, and has not yet clearly outlasted its last run.
  bool is_crash_looping(Duration uptime) const {
    if (under_senary_)
      return history_.crashes >= 2 && uptime < std::min<Duration>(2 * history_.last_uptime + 1s, loop_window);
    return deaths_.size() >= deaths_in_a_loop && since(deaths_[deaths_.size() - deaths_in_a_loop].at) < loop_window;
  }

  void while_up(Condition& found) const {
    found.pid = status_.pid;
    found.ready = status_.ready || !dir_.notifies_readiness();
    found.state = found.ready ? State::up : State::starting;
    if (!status_.want_up && !history_.once) {
      found.state = State::stopping;
      found.note = "asked to stop, and still running";
    } else if (is_crash_looping(found.age)) {
      found.unwell = true;
      found.note = "crash-looping; last ended with " + last_exit_;
    } else if (status_.paused) {
      found.note = "paused; s6-svc -c resumes it";
    } else if (!found.ready) {
      found.note =
          dir_.settings().flag("ready-check") ? "ready-check has not passed yet" : "it has not announced readiness yet";
    } else if (history_.once) {
      found.note = "it will not be restarted";
    } else if (history_.crashes > 0) {
      found.note = "restarted after " + (history_.problem.empty() ? last_exit_ : history_.problem);
    }
  }

  void while_awaited(Condition& found) const {
    const bool has_trouble = history_.crashes > 0 || !history_.problem.empty();
    if (under_senary_ && dir_.settings().flag("flag-on-demand") && history_.restart_at == WallTime() &&
        history_.problem.empty()) {
      found.note = "idle until there is output";
      return;
    }
    found.state = has_trouble || (!under_senary_ && has_died()) ? State::backoff : State::starting;
    if (found.state == State::starting) return;
    found.note = history_.problem.empty() ? "ended with " + last_exit_ : history_.problem;
    if (history_.crashes > 1 && !history_.cannot_start) found.note += text(", {} times in a row", history_.crashes);
    if (history_.restart_at > wall_now())
      found.note += "; next try in " + short_duration(history_.restart_at - wall_now() + 999ms);
  }

  void while_at_rest(Condition& found) const {
    const rc::Record* record = live_ != nullptr ? &live_->record(*subject_.node) : nullptr;
    // Stock s6 does not say why a service is wanted down, but an exit code and no `down` file point at `finish`.
    const bool seems_given_up = !under_senary_ && WIFEXITED(status_.wait_status) && status_.wait_status != 0 &&
                                dir_.settings().flag("finish") && !dir_.settings().flag("down");
    if (history_.skipped) {
      found.state = State::skipped;
      found.note = history_.problem;
    } else if (!history_.gave_up.empty() || seems_given_up) {
      found.state = status_.wait_status != 0 || history_.cannot_start ? State::failed : State::down;
      found.note = text("{}; {}", history_.problem.empty() ? "ended with " + last_exit_ : history_.problem,
                        seems_given_up ? "it is not restarted" : history_.gave_up + ", so it stays down");
    } else if (record != nullptr && record->standing == Standing::failed &&
               status_.changed_at < record->changed_at + loop_window) {
      found.state = State::failed;
      found.note = live_->problem(*subject_.node);
    } else if (has_died()) {
      found.note = text("stopped ({})", last_exit_);
    } else {
      found.note = live_ != nullptr               ? why_not_started(*live_, *subject_.node)
                   : dir_.settings().flag("down") ? "not started: it has a down file"
                                                  : "not started";
    }
  }

  const rc::Live* live_;
  const Subject& subject_;
  const ServiceDir& dir_;
  Status status_;
  History history_;
  std::vector<Death> deaths_;
  bool under_senary_;
  std::string last_exit_;
};

}  // namespace

std::string_view name_of(State state) {
  constexpr std::array names{"up",     "starting", "stopping", "backoff",      "down",
                             "failed", "skipped",  "done",     "unsupervised", "unknown"};
  return names[static_cast<size_t>(state)];
}

Condition examine(const Roster& roster, const Subject& subject) {
  if (!subject.dir) return examine_oneshot(*roster.live(), subject);
  const auto supervised = subject.dir->supervised();
  if (supervised && !*supervised) {
    return {.name = subject.name,
            .state = State::unsupervised,
            .note = "no supervisor has taken it up; s6-svscanctl -a asks for a scan",
            .unwell = !subject.dir->settings().flag("down")};
  }
  const auto status = supervised ? subject.dir->status() : supervised.error();
  if (status) return LongrunExamination(roster, subject, *status).result();
  const std::string note = status.failed_with(EACCES)
                               ? "no permission to read its state; root can allow it with senary delegate"
                               : status.error().message;
  return {.name = subject.name, .state = State::unknown, .note = note, .unwell = true};
}

Result<std::vector<Condition>> examine_all(const Roster& roster) {
  std::vector<Condition> all;
  for (const auto& name : TRY(roster.names())) {
    const auto subject = roster.find(name);
    if (subject.failed_with(ENOENT)) continue;
    if (!subject) {
      all.push_back({.name = name, .state = State::unknown, .note = subject.error().message, .unwell = true});
      continue;
    }
    Condition found = examine(roster, *subject);
    const bool is_builtin = subject->node && roster.live()->graph().services[*subject->node].is_builtin();
    const bool is_visible = found.state != State::unsupervised && found.state != State::unknown;
    if (!is_builtin || found.unwell) all.push_back(std::move(found));
    if (auto log = subject->dir && is_visible ? subject->dir->logger() : Error()) {
      if (Condition logger = examine(roster, {name + "/log", std::move(*log), std::nullopt}); logger.unwell)
        all.push_back(std::move(logger));
    }
  }
  return all;
}

std::string short_duration(Duration duration) {
  const int64_t seconds = whole_seconds(duration);
  if (seconds < 60) return text("{}s", seconds);
  if (seconds < 3600) return text("{}m {}s", seconds / 60, seconds % 60);
  if (seconds < 86400) return text("{}h {}m", seconds / 3600, seconds / 60 % 60);
  return text("{}d {}h", seconds / 86400, seconds / 3600 % 24);
}

}  // namespace senary::operations
