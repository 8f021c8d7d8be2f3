#include "senary/control/observer.hpp"

#include <sys/wait.h>

#include <algorithm>
#include <array>

#include "senary/sys/lock.hpp"
#include "senary/sys/signals.hpp"

namespace senary::control {
namespace {

using Reason = Diagnosis::Reason;

/// Under stock s6, which keeps only a tally, this many deaths within the window are a crash loop.
constexpr size_t deaths_in_a_loop = 3;
constexpr Millis loop_window = 30s;
/// A run that is shorter than this has ended at once.
constexpr Millis brief_run = 2s;

std::string read_own_note(const ServiceDir& service, const Status& status, const char* file) {
  const std::string content = read_file(service.fd(), file, largest_setting, Links::refuse).ignoring_error();
  const std::string prefix = status.up() ? text("{} ", status.pid) : "";
  const std::string line = content.substr(0, content.find('\n'));
  return line.starts_with(prefix) ? printable(trim(line.substr(prefix.size()))) : "";
}

void observe_job(const ServiceDir& service, Observation& seen) {
  if (seen.status.up()) {
    const auto due = parse_unsigned(read_own_note(service, seen.status, next_run_file), uint64_t{1} << 43U);
    if (!due) return;
    seen.next_run = WallTime(Millis(*due));
    seen.job.emplace();
  }
  const auto file = open_regular(service.fd(), job_file, O_RDONLY, Links::refuse);
  if (!file) return;
  seen.is_job_running = is_locked(*file).value_or(false);
  seen.job = unpack_job_record(read_all(*file, largest_setting, job_file).ignoring_error());
}

void judge_job(const Observation& seen, Diagnosis& found) {
  const JobRecord& job = *seen.job;
  found.is_job = true;
  found.last_success = job.last_success;
  found.next_run = seen.next_run;
  if (found.unwell) return;
  found.last_exit = job.last_exit;
  Strings parts;
  if (seen.is_job_running) parts.push_back(text("pid {} is running", job.pid));
  if (!job.outcome.empty()) parts.push_back("the last run " + job.outcome);
  parts.insert(seen.status.up() ? parts.end() : parts.begin(), found.note);
  found.note = join(parts, "; ");
}

/// Why the last run ended or could not start.
std::string last_trouble(const Observation& seen) {
  return seen.history.problem.empty() ? "ended with " + describe_exit(seen.status.wait_status) : seen.history.problem;
}

/// It has died repeatedly, and has not yet clearly outlasted its last run.
bool is_crash_looping(const Observation& seen, Duration uptime, WallTime now) {
  const History& history = seen.history;
  const std::vector<Death>& deaths = seen.deaths;
  if (seen.under_senary)
    return history.crashes >= 2 && uptime < std::min<Duration>(2 * history.last_uptime + 1s, loop_window);
  if (deaths.size() < deaths_in_a_loop || now - deaths[deaths.size() - deaths_in_a_loop].at >= loop_window)
    return false;
  return deaths.back().exit_code != 0 || deaths.back().at - deaths[deaths.size() - 2].at < brief_run;
}

void judge_running(const Observation& seen, WallTime now, Diagnosis& found) {
  const Status& status = seen.status;
  const History& history = seen.history;
  found.pid = status.pid;
  found.ready = status.ready || !seen.notifies_readiness;
  found.state = found.ready ? State::up : State::starting;
  const auto fault = [&](std::string note) {
    found.unwell = true;
    found.note = std::move(note);
  };
  const auto with_cause = [&](const std::string& note) {
    return seen.check_failure.empty() ? note : text("{}: {}", note, seen.check_failure);
  };
  if (is_stopping(status, history)) {
    found.state = State::stopping;
    found.unwell = status.want_up;
    found.note = status.want_up ? "it will be restarted once it has stopped" : "asked to stop, and still running";
    if (history.failed_checks > 0) found.note = "health-check is failing; " + found.note;
  } else if (!seen.own_note.empty()) {
    found.state = State::starting;
    found.reason = Reason::waiting;
    found.ready = false;
    found.note = seen.own_note;
  } else if (!seen.fault.empty()) {
    fault(seen.fault);
  } else if (!history.check_problem.empty()) {
    fault(history.check_problem);
  } else if (history.awaits_health && found.ready && !is_crash_looping(seen, found.age, now)) {
    fault(with_cause("health-check has not passed yet"));
  } else if (history.failed_checks > 0) {
    fault(with_cause(history.failed_checks == 1
                         ? "health-check has failed"
                         : text("health-check has failed {} times in a row", history.failed_checks)));
  } else if (is_crash_looping(seen, found.age, now)) {
    fault("crash-looping; last ended with " + describe_exit(status.wait_status));
  } else if (status.paused) {
    found.note = "paused; s6-svc -c resumes it";
  } else if (!found.ready) {
    found.note =
        seen.has_ready_check ? with_cause("ready-check has not passed yet") : "it has not announced readiness yet";
  } else if (!seen.remark.empty()) {
    found.note = seen.remark;
  } else if (history.once) {
    found.note = "it will not be restarted";
  } else if (history.crashes > 0) {
    found.note = "restarted after " + (history.problem.empty() ? describe_exit(status.wait_status) : history.problem);
  }
}

/// Nothing runs, and it is wanted up.
void judge_awaited(const Observation& seen, WallTime now, Diagnosis& found) {
  const History& history = seen.history;
  if (seen.under_senary && seen.is_on_demand && history.restart_at == WallTime() && history.problem.empty()) {
    found.note = "idle until there is output";
    return;
  }
  const bool has_trouble = seen.under_senary ? history.crashes > 0 || !history.problem.empty() : seen.has_died();
  found.state = has_trouble ? State::backoff : State::starting;
  if (!has_trouble) return;
  found.note = last_trouble(seen);
  if (history.crashes > 1 && !history.cannot_start) found.note += text(", {} times in a row", history.crashes);
  if (history.restart_at > now) found.note += "; next try in " + short_duration(history.restart_at - now + 999ms);
}

/// Nothing runs, and it is wanted down.
void judge_at_rest(const Observation& seen, Diagnosis& found) {
  const Status& status = seen.status;
  const History& history = seen.history;
  // Stock s6 does not say why a service is wanted down, but an exit code and no `down` file point at `finish`.
  const bool seems_given_up = !seen.under_senary && WIFEXITED(status.wait_status) && status.wait_status != 0 &&
                              seen.has_finish && !seen.has_down_file;
  if (!seen.own_note.empty()) {
    found.state = State::up;
    found.ready = true;
    found.note = seen.own_note;
  } else if (history.skipped) {
    found.state = State::skipped;
    found.note = history.problem;
  } else if (seen.may_end) {
    found.ready = status.wait_status == 0 && history.problem.empty();
    found.state = found.ready ? State::done : State::failed;
    found.reason = Reason::gave_up;
    found.note = last_trouble(seen) + "; it is not restarted";
  } else if (!history.gave_up.empty() || seems_given_up) {
    found.state = status.wait_status != 0 || !history.problem.empty() ? State::failed : State::down;
    found.reason = Reason::gave_up;
    found.note = text("{}; {}", last_trouble(seen),
                      seems_given_up ? "it is not restarted" : history.gave_up + ", so it stays down");
  } else if (seen.has_died()) {
    found.reason = Reason::stopped;
    found.note = text("stopped ({})", describe_exit(status.wait_status));
  } else {
    found.reason = Reason::never_started;
    found.note = seen.has_down_file ? "not started: it has a down file" : "not started";
  }
}

}  // namespace

std::string_view name_of(State state) {
  constexpr std::array names{"up",     "starting", "stopping", "backoff",      "down",
                             "failed", "skipped",  "done",     "unsupervised", "unknown"};
  return names[static_cast<size_t>(state)];
}

Result<Observation> observe(const ServiceDir& service) {
  const Status status = TRY(service.status());
  const SettingsReader files = service.settings();
  const History history = service.history();
  const bool may_fail_check = status.up() && (!status.ready || history.awaits_health || history.failed_checks > 0);
  Observation seen{.status = status,
                   .history = history,
                   .deaths = service.deaths().ignoring_error(),
                   .under_senary = service.under_senary(),
                   .notifies_readiness = service.notifies_readiness(),
                   .has_ready_check = files.flag("ready-check"),
                   .has_finish = files.flag("finish"),
                   .has_down_file = files.flag("down"),
                   .is_on_demand = files.flag("flag-on-demand"),
                   .own_note = read_own_note(service, status, status.up() ? waiting_file : elsewhere_file),
                   .remark = status.up() ? read_own_note(service, status, note_file) : "",
                   .fault = status.up() ? read_own_note(service, status, fault_file) : "",
                   .check_failure = may_fail_check ? read_own_note(service, status, check_failure_file) : ""};
  seen.may_end = history.gave_up == gave_up_by_finish && files.flag("flag-may-end");
  if (!status.up() || !seen.remark.empty()) observe_job(service, seen);
  return seen;
}

Diagnosis judge(const Observation& seen, WallTime now) {
  const Status& status = seen.status;
  const History& history = seen.history;
  Diagnosis found{.changed_at = status.changed_at,
                  .age = std::max<Duration>(now - status.changed_at, 0ms),
                  .restarts = history.restarts};
  if (!seen.under_senary && !seen.deaths.empty())
    found.restarts = static_cast<unsigned>(seen.deaths.size() - (status.up() ? 0 : 1));
  // Stock s6 clears the wait status at a start, so the tally comes first.
  if (seen.has_died())
    found.last_exit = seen.deaths.empty() ? shell_exit_code(status.wait_status) : seen.deaths.back().exit_code;
  if (status.up()) {
    judge_running(seen, now, found);
  } else if (status.finishing || !status.ready) {
    found.state = status.want_up ? State::backoff : State::stopping;
    found.note = text("ended with {}; {}", describe_exit(status.wait_status),
                      history.awaits_group ? "some of its processes are still running" : "finish is running");
  } else if (status.want_up) {
    judge_awaited(seen, now, found);
  } else {
    judge_at_rest(seen, found);
  }
  // A standby is well, or a new container could never take over from an old one that is stopped once it is healthy.
  const bool is_starting = found.state == State::starting && found.reason != Reason::waiting;
  const bool is_between_runs = !status.up() && status.want_up && history.has_ended_well;
  found.unwell = found.unwell || found.state == State::failed ||
                 ((found.state == State::backoff || is_starting) && !is_between_runs);
  const bool ends_at_once =
      seen.under_senary ? history.crashes >= 2 && history.last_uptime < brief_run : is_crash_looping(seen, 0ms, now);
  if (found.unwell && ends_at_once && found.last_exit == 0 && history.problem.empty())
    found.reason = Reason::keeps_exiting_0;
  if (seen.job) judge_job(seen, found);
  return found;
}

Diagnosis examine(const ServiceDir& service) {
  const auto supervised = service.supervised();
  if (supervised && !*supervised) {
    return {.state = State::unsupervised,
            .note = "no supervisor has taken it up; s6-svscanctl -a asks for a scan",
            .unwell = !service.settings().flag("down")};
  }
  const auto seen = supervised ? observe(service) : supervised.error();
  if (seen) return judge(*seen, wall_now());
  return {.state = State::unknown,
          .note = seen.failed_with(EACCES) ? "no permission to read its state; root can allow it with senary delegate"
                                           : seen.error().message,
          .unwell = true};
}

std::string precise_duration(Duration duration) {
  const auto milliseconds = std::chrono::floor<Millis>(duration).count();
  if (duration < 1s) return text("{}ms", milliseconds);
  if (duration < 100s) return text("{}.{}s", milliseconds / 1000, milliseconds / 100 % 10);
  return duration < 24h ? text("{}s", whole_seconds(duration)) : text("{}h", whole_seconds(duration) / 3600);
}

std::string short_duration(Duration duration) {
  const int64_t seconds = whole_seconds(duration);
  if (seconds < 60) return text("{}s", seconds);
  if (seconds < 3600) return text("{}m {}s", seconds / 60, seconds % 60);
  if (seconds < 86400) return text("{}h {}m", seconds / 3600, seconds / 60 % 60);
  return text("{}d {}h", seconds / 86400, seconds / 3600 % 24);
}

}  // namespace senary::control
