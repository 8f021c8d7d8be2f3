#pragma once

#include <array>
#include <span>

#include "senary/protocol/history.hpp"
#include "senary/protocol/settings.hpp"
#include "senary/protocol/status.hpp"

/// The life of one service, as a pure function: (state, event, time, settings) gives a state and a list of effects.
namespace senary::machine {

enum class Phase { down, up, finishing, released };

/// Whether someone brought about the end of the current run.
enum class Ending { unasked, signalled, requested, unhealthy };

/// What holds up a start that is due.
enum class Hold { nothing, leftovers, input };

struct Checks {
  enum class Kind { none, ready, health };
  Kind kind = Kind::none;
  bool running = false;
  unsigned failures = 0;
  /// When the next check starts, or when the running one is killed.
  Instant deadline = never;
};

struct State {
  Phase phase = Phase::released;
  /// What is, as published. What is wanted is `status.want_up` and `leaving`.
  Status status;
  History history;
  /// Let go of the service once it is down.
  bool leaving = false;
  Ending ending = Ending::unasked;
  Hold hold = Hold::nothing;
  /// The last run's process group has been killed and is not gone yet.
  bool leftovers = false;
  /// The pending start is a restart, not something that was asked for.
  bool restarting = false;
  /// Down: the next start. Up: SIGKILL for `run`. Finishing: SIGKILL for `finish`, or another try at starting it.
  Instant deadline = never;
  /// While `finish` is yet to start: the process group of the dead `run`.
  pid_t dead_group = 0;
  Instant died_at = never;
  Instant started_at = never;
  Instant ready_at = never;
  Checks checks;

  Instant next_timeout() const { return std::min(deadline, checks.deadline); }
};

struct Event {
  enum class Kind {
    supervised,      ///< value: 1 unless there is a `down` file
    command,         ///< value: a control letter
    timeout,         ///< `next_timeout` has come
    retire,          ///< stop the service and let go of it
    abandon,         ///< let go of it as it is
    run_started,     ///< value: its pid
    run_failed,      ///< value: errno; text: the message
    run_skipped,     ///< text: why
    ready,           ///< a newline on notification-fd
    run_died,        ///< value: the wait status
    finish_started,  ///< value: its pid
    finish_delayed,  ///< it could not start, for a reason that may pass
    finish_over,     ///< value: the wait status, 0 if it could not start
    check_over,      ///< value: the wait status
    leftovers_gone,
    input_arrived,  ///< for an on-demand logger
    input_closed,   ///< a logger is about to see the end of its input and exit
    interrupt,      ///< end this run as a stop would, without changing what is wanted
  };
  Kind kind;
  int value = 0;
  std::string_view text = {};
};

struct Effect {
  enum class Kind {
    publish,  ///< write the status and the history
    notify,   ///< text: event letters, sent after what was published
    signal,   ///< value: the signal, for `pid`
    signal_group,
    create_down,
    remove_down,
    record_death,     ///< add the status's wait status to the tally
    warn,             ///< text: the message
    watch_leftovers,  ///< answer with `leftovers_gone` once the group `pid` is empty
    await_input,      ///< answer with `input_arrived`
    kill_check,
    stop_container,  ///< value: the exit code
    release,
    // A spawn comes last in its list, and its outcome is the next event.
    spawn_run,
    spawn_finish,  ///< pid: the process group of the dead `run`
    spawn_check,
  };
  Kind kind = Kind::publish;
  int value = 0;
  pid_t pid = 0;
  std::string_view text = {};
};

class Effects {
 public:
  void add(const Effect& effect) { list_.at(size_++) = effect; }
  const Effect* begin() const { return list_.data(); }
  const Effect* end() const { return list_.data() + size_; }

 private:
  std::array<Effect, 12> list_;
  size_t size_ = 0;
};

/// A service's settings, asked for at the moment of use.
class Settings {
 public:
  enum class Flag { timeout_killpg, kill_leftovers, on_demand, critical, ready_check, health_check, notifies };
  enum class Time { timeout_kill, timeout_finish, health_interval };

  virtual ~Settings() = default;
  virtual bool has(Flag flag) const = 0;
  /// 0 means none.
  virtual Millis time(Time which) const = 0;
  virtual int down_signal() const = 0;
  virtual int reload_signal() const = 0;
  virtual std::optional<Backoff> backoff() const = 0;
  virtual std::optional<unsigned> restart_limit() const = 0;
};

struct Moment {
  Instant monotonic;
  WallTime wall;
};

inline constexpr int permanent_failure_code = 125;
/// A run this long ends a series of crashes.
inline constexpr Millis stable_uptime = 30s;

/// An event that means nothing in the current phase changes nothing.
Effects step(State& state, const Event& event, const Moment& moment, const Settings& settings);

/// In place of the event `supervised`, for a service that is running already. `status` is how it was last known.
Effects take_over(State& state, const Status& status, const History& history, const Moment& moment,
                  const Settings& settings);

}  // namespace senary::machine
