#pragma once

#include "senary/client/service_dir.hpp"
#include "senary/protocol/job_record.hpp"
#include "senary/protocol/notes.hpp"

/// The one place that says how a supervised service is doing. `observe` reads its files, and `judge` is a pure function
/// of what was read. docs/architecture.md has the rules on one screen.
namespace senary::control {

/// `done` is for a oneshot, and a longrun that `--restart` lets end. `unknown` is for a service whose files the caller
/// may not read.
enum class State { up, starting, stopping, backoff, down, failed, skipped, done, unsupervised, unknown };

std::string_view name_of(State state);

/// What a service directory holds at one moment.
struct Observation {
  Status status;
  /// All default under stock s6, which keeps only the deaths.
  History history;
  std::vector<Death> deaths = {};
  bool under_senary = true;
  bool notifies_readiness = false;
  bool has_ready_check = false;
  bool has_finish = false;
  bool has_down_file = false;
  bool is_on_demand = false;
  /// What `waiting_file` says of the present run, or `elsewhere_file` while there is none.
  std::string own_note = {};
  /// What `note_file` says of the present run.
  std::string remark = {};
  /// What `fault_file` says of it.
  std::string fault = {};
  /// What `check_failure_file` says of it.
  std::string check_failure = {};

  /// Its `finish` has kept it down, and it has `flag-may-end`.
  bool may_end = false;
  /// For a scheduled job.
  std::optional<JobRecord> job = std::nullopt;
  bool is_job_running = false;
  std::optional<WallTime> next_run = std::nullopt;

  bool has_died() const { return !deaths.empty() || status.wait_status != 0 || history.restarts > 0; }
};

/// It does not look whether the directory is still supervised.
Result<Observation> observe(const ServiceDir& service);

/// How a service is doing, and why.
struct Diagnosis {
  /// For a caller that can say more about some cases than `note` does.
  enum class Reason { other, never_started, stopped, gave_up, keeps_exiting_0, waiting };

  State state = State::down;
  Reason reason = Reason::other;
  /// 0 unless `run` is running.
  pid_t pid = 0;
  bool ready = false;
  /// The last start or death, and the time since.
  WallTime changed_at = {};
  Duration age = 0ms;
  unsigned restarts = 0;
  /// 128 plus the signal, if there was one.
  std::optional<int> last_exit = std::nullopt;
  std::string note = {};
  /// It fails `senary health`.
  bool unwell = false;
  /// It is a scheduled job, whose `last_exit` is that of its last run unless its scheduler is unwell.
  bool is_job = false;
  std::optional<WallTime> last_success = std::nullopt;
  std::optional<WallTime> next_run = std::nullopt;
};

Diagnosis judge(const Observation& seen, WallTime now);

/// Observes and judges. A service that has no supervisor, or cannot be read, gets a condition that says so.
Diagnosis examine(const ServiceDir& service);

/// The wish and the state agree: nothing runs, and nothing is going to.
inline bool is_stopped(const Status& status) { return status.pid == 0 && status.ready && !status.want_up; }

/// The present run has been told to stop, whatever is wanted after it. Stock s6 cannot tell that from `s6-svc -o`.
inline bool is_stopping(const Status& status, const History& history) {
  return status.up() && (status.want_up ? history.restart_pending : !history.once);
}

/// `12ms`, `3.4s`, `125s`, `30h`: at most six characters.
std::string precise_duration(Duration duration);
/// `3s`, `5m 2s`, `2h 5m`, `3d 2h`
std::string short_duration(Duration duration);

}  // namespace senary::control
