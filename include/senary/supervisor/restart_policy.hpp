#pragma once

#include "senary/protocol/service_files.hpp"

/// Whether and when a service that has ended starts again. The state machine asks, and carries the answer out.
namespace senary::machine {

/// A service's settings, asked for at the moment of use.
class Settings {
 public:
  virtual ~Settings() = default;
  virtual bool has(Setting file) const = 0;
  /// The value of a numeric file, or its default.
  virtual std::optional<unsigned> number(Setting file) const = 0;
  virtual std::optional<Backoff> backoff() const = 0;

  Millis duration(Setting file) const { return Millis(number(file).value_or(0)); }
};

/// What brought about the end of a run, or is about to.
enum class Cause {
  /// Nobody did, so the end is a crash.
  none,
  /// A command sent a signal that usually ends a process, and did so recently. Or the run asked for a restart.
  signal,
  /// It was told to stop.
  stop,
  /// It failed its health check three times, which counts as a crash too.
  health_check,
};

inline constexpr int permanent_failure_code = 125;
/// A run that has been well for this long ends a series of crashes.
inline constexpr Millis stable_uptime = 30s;
/// The delay before a restart that no file changes.
inline constexpr Millis restart_delay = 1s;

/// How a run that is still wanted up has ended.
struct Exit {
  Cause cause = Cause::none;
  /// The crashes in a row before this one.
  unsigned crashes = 0;
  /// How long ago it became ready; 0 if it never did.
  Duration since_ready = 0ms;
  /// Its `finish` has exited 125.
  bool is_permanent = false;
};

struct Verdict {
  /// The time until the next start; nothing to stay down.
  std::optional<Duration> delay;
  bool is_crash = false;
  bool stops_container = false;
};

/// Whether the wait statuses of `run` and `finish` amount to a permanent failure.
bool is_permanent_failure(int run_status, int finish_status, Cause cause, const Settings& settings);

/// Whether `run` has exited with its `restart-code`.
bool is_restart_request(int wait_status, const Settings& settings);

Verdict judge_exit(const Exit& exit, const Settings& settings);

/// The same for a `run` that cannot be started, for a reason that does not pass by itself.
Verdict judge_failed_spawn(unsigned crashes, const Settings& settings);

/// For how long after the control letter a death is no crash. For `u`, that is after a stop that it revokes.
Millis signal_grace(char letter, const Settings& settings);

/// How long the rest of the process group has after `run` has died; 0 for no limit. Only a stop waits for ever, since
/// otherwise a restart is being held up.
Millis leftovers_grace(Cause cause, int wait_status, const Settings& settings);

}  // namespace senary::machine
