#pragma once

#include <sys/types.h>

#include <string>

#include "senary/protocol/tai64n.hpp"

namespace senary {

/// The content of supervise/history: what senary knows beyond s6's status. The file is absent while all is default.
struct History {
  /// Starts that followed a death without anyone asking.
  unsigned restarts = 0;
  /// Deaths in a row that nobody asked for, with no stable run between them.
  unsigned crashes = 0;
  /// For how long the last run that crashed was well.
  Millis last_uptime = 0ms;
  /// When the pending restart is due; the epoch if none is.
  WallTime restart_at;
  /// Why it will not be restarted although nobody stopped it; empty otherwise.
  std::string gave_up;
  /// Why the last start failed, or why senary ended the last run; empty otherwise.
  std::string problem;
  /// The last start failed, for a reason that does not pass by itself.
  bool cannot_start = false;
  /// The last start was left out, because the variable that `condition-env` names is not true.
  bool skipped = false;
  /// It is up and wanted down, but has not been told to stop.
  bool once = false;
  /// It is up and wanted up, but this run has been told to stop.
  bool restart_pending = false;
  /// Health checks in a row that have failed, also across the restarts that they cause.
  unsigned failed_checks = 0;
  /// Why the last `ready-check` or `health-check` could not be started; empty otherwise.
  std::string check_problem = {};
  /// The pid of the last run, if it ended without being told to stop.
  pid_t last_pid = 0;
  /// `run` has died, and the rest of its process group is being waited for.
  bool awaits_group = false;
  /// The health check has yet to pass in this run, and until then its failures do not count.
  bool awaits_health = false;
  /// The last run did some work and then exited 0 by itself, as a queue worker does.
  bool has_ended_well = false;

  bool operator==(const History&) const = default;
};

inline constexpr const char* gave_up_by_finish = "finish exited 125";

/// Lines of `key=value`.
std::string pack_history(const History& history);
/// Ignores what it does not know, so that later releases can add keys.
History unpack_history(std::string_view content);

}  // namespace senary
