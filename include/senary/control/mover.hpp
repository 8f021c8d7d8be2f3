#pragma once

#include "senary/control/observer.hpp"
#include "senary/sys/event_loop.hpp"

/// The one place that starts or stops a supervised service and waits for the outcome, under senary or stock s6.
namespace senary::control {

/// How long a service that never announces readiness must stay up to count as started, when someone waits to be told.
inline constexpr Millis usual_trial = 500ms;
/// How long a service that has been killed is waited for, since `finish` still has its turn.
inline constexpr Millis wait_after_kill = 1s;

struct Order {
  enum class Goal {
    up,
    down,
    /// The present run and its `finish` are over, whatever is wanted after them.
    exited,
    /// A supervisor takes commands for the directory.
    supervised,
    /// No supervisor has the directory any more.
    released,
  };

  Goal goal;
  /// The control letters to send. With none, the move follows a change that is under way already.
  const char* letters = "";
  Instant deadline = never;
  /// A service that has not stopped by then is killed with its process group, and `kill_warning` is reported.
  Instant kill_at = never;
  std::string kill_warning = {};
  /// A start fails at the first crash. Otherwise it waits through the restarts.
  bool crash_fails = false;
  /// How long a service that never announces readiness must stay up.
  Millis trial = 0ms;
  /// If given, a start is reached once this says so of the run with that pid. It is polled.
  std::function<bool(pid_t)> is_ready = {};
  /// If given, a wait for supervision is skipped once this holds.
  std::function<bool()> is_obsolete = {};
};

/// `skipped` is for a start that `condition-env` left out.
enum class Outcome { pending, reached, skipped, failed, timed_out };

/// One order on its way. A goal is reached only when the wish and the state both agree with it, and the supervisor has
/// read the command.
class Move {
 public:
  /// Sends the order. `service` must outlive the move. ENXIO if a start finds no supervisor; a stop is then reached.
  static Result<Move> begin(const ServiceDir& service, Order order);

  Outcome outcome() const { return outcome_; }
  /// Why the goal has not been reached, as far as the service's files tell. It may be empty.
  std::string trouble() const;
  /// Whether a run that it started has died.
  bool has_fallen() const { return has_fallen_; }
  /// The process group of the last run that the move has seen, or 0.
  pid_t last_group() const { return last_group_; }

  /// Blocks until the outcome is known, or until `until`. Moves that have all begun can be waited for in turn.
  Outcome wait(Instant until = never);

 private:
  friend class WatchedMove;
  /// How far the supervisor is known to have got with our letters.
  enum class Delivery { sent, probed, done };

  Move(const ServiceDir& service, Order order, Listener listener);
  Result<> send(const char* letters);
  void update();
  void take_event(char letter);
  void advance_delivery();
  Outcome judge_start();
  std::optional<Outcome> judge_old_run(const Observation& seen);
  Outcome judge_stop();
  Outcome judge_supervision() const;
  Outcome judge_wish(bool agrees);
  void schedule_look();

  const ServiceDir* service_;
  Order order_;
  Listener listener_;
  Fd control_;
  Delivery delivery_ = Delivery::done;
  Outcome outcome_ = Outcome::pending;
  bool is_overruled_ = false;
  bool notifies_ = false;
  /// The status when the letters were sent.
  Status before_;
  /// A start has found a run, or its `finish`, from before. If that ends, the start is asked for again.
  bool has_old_run_ = false;
  /// We have asked for a start, and no event has announced one since.
  bool awaits_run_ = false;
  /// What the events have told: a new run got as far as the goal, a new run died, and the supervisor gave up.
  bool has_risen_ = false;
  bool has_fallen_ = false;
  bool has_given_up_ = false;
  pid_t last_group_ = 0;
  Instant sent_at_;
  Instant trial_ends_at_ = never;
  /// After a crash, when `finish` is no longer waited for.
  Instant fails_at_ = never;
  /// Not every change has an event, so the files are also looked at, less and less often.
  Millis look_interval_ = 1ms;
  Instant next_look_;
};

/// How many more moves this process has descriptors for.
size_t most_moves();

/// Whether a supervisor listens and has written a status, which stock s6 does a moment apart.
bool takes_commands(const ServiceDir& service);

/// A move that an event loop drives.
class WatchedMove {
 public:
  WatchedMove(EventLoop& loop, ServiceDir service);

  /// `on_end` is called once, from the loop.
  Result<> begin(Order order, std::function<void(Outcome)> on_end);
  void cancel();

  const ServiceDir& service() const { return service_; }
  std::string trouble() const { return move_ ? move_->trouble() : ""; }

 private:
  void update();

  ServiceDir service_;
  std::optional<Move> move_;
  std::function<void(Outcome)> on_end_;
  Watch watch_;
  Timer timer_;
};

}  // namespace senary::control
