#pragma once

#include <algorithm>
#include <array>

#include "senary/protocol/history.hpp"
#include "senary/protocol/status.hpp"
#include "senary/supervisor/restart_policy.hpp"

/// The life of one service, as a pure function: a state, an event, the time and the settings give a new state and a
/// list of effects.
///
///     released --supervised--> down --run_started--> up --run_died--> finishing --finish_over--> down
///        ^---------------------- `retire` or `x`, once it is down; `abandon`, at once
///
/// | Phase     | Process  | What `deadline` brings          | What else varies                            |
/// |-----------|----------|---------------------------------|---------------------------------------------|
/// | down      | none     | The next start                  | `Hold`: what keeps a start that is due      |
/// | up        | `run`    | SIGKILL, after a stop           | `Checks`; `Cause`: who is ending this run   |
/// | finishing | `finish` | SIGKILL, or another try at it   | `Cause`, for the restart policy             |
///
/// With `flag-stop-group`, `finishing` begins with a wait for the rest of the process group, which `deadline` kills.
///
/// The wish, `status.want_up`, is apart from the phase: commands change the wish, and the phase follows it.
namespace senary::machine {

enum class Phase { down, up, finishing, released };

/// What holds up a start that is due: the last run's process group, or an on-demand logger's empty pipe.
enum class Hold { nothing, leftovers, input };

/// `ready-check` is polled until it passes, and then `health-check` is run at intervals.
struct Checks {
  enum class Kind { none, ready, health };
  Kind kind = Kind::none;
  bool running = false;
  /// The failures in a row, in this run.
  unsigned failures = 0;
  /// When the next check starts, or when the running one is killed.
  Instant deadline = never;
};

struct State {
  Phase phase = Phase::released;
  Status status;
  History history;
  /// The service is let go of once it is down.
  bool leaving = false;
  Cause cause = Cause::none;
  Hold hold = Hold::nothing;
  /// The last run's process group is being ended, and is not gone yet.
  bool leftovers = false;
  /// Listeners have yet to hear of the last run's death.
  bool is_death_untold = false;
  /// The pending start follows a death, and no command asked for it.
  bool restarting = false;
  Instant deadline = never;
  /// If the run is still alive then, it has survived its signal, and `cause` becomes `none` again.
  Instant grace_ends_at = never;
  /// While `finish` is yet to start: the process group of the dead `run`.
  pid_t dead_group = 0;
  Instant started_at = never;
  Instant ready_at = never;
  /// The run's start, or when its health check last passed.
  Instant well_at = never;
  Instant died_at = never;
  Checks checks;

  Instant next_timeout() const { return std::min({deadline, checks.deadline, grace_ends_at}); }
};

struct Event {
  enum class Kind {
    supervised,        ///< value: 1 unless there is a `down` file
    command,           ///< value: a control letter
    timeout,           ///< `next_timeout` has come
    retire,            ///< stop the service and let go of it
    abandon,           ///< let go of it as it is
    run_started,       ///< value: its pid
    run_failed,        ///< value: errno; text: the message
    run_skipped,       ///< text: why
    ready,             ///< a newline on notification-fd
    run_died,          ///< value: the wait status
    finish_started,    ///< value: its pid
    finish_delayed,    ///< it could not start, for a reason that may pass
    finish_over,       ///< value: the wait status, 0 if it could not start
    check_over,        ///< value: the wait status
    check_failed,      ///< it could not start; text: the message
    leftovers_remain,  ///< they were still there at a look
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
    record_death,       ///< add the status's wait status to the tally
    warn,               ///< text: the message
    look_behind_shell,  ///< value: the down signal, which `pid` is about to get
    stop_leftovers,     ///< value: the down signal; answer with `leftovers_gone` once the group `pid` is empty
    kill_leftovers,     ///< the same with SIGKILL for all of it
    await_input,        ///< answer with `input_arrived`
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

struct Moment {
  Instant monotonic;
  WallTime wall;
};

/// An event that means nothing in the current phase changes nothing.
Effects step(State& state, const Event& event, const Moment& moment, const Settings& settings);

/// In place of the event `supervised`, for a service that is running already. `status` is how it was last known.
Effects take_over(State& state, const Status& status, const History& history, const Moment& moment,
                  const Settings& settings);

}  // namespace senary::machine
