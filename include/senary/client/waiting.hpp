#pragma once

#include <span>

#include "senary/client/service_dir.hpp"

namespace senary {

enum class Goal {
  up,
  ready,
  /// `run` has died.
  down,
  /// `finish` is over too.
  finished,
  /// Down, then up; down, then ready.
  restarted,
  restarted_ready,
  /// A supervisor has taken the directory; it has let go of it.
  supervised,
  released,
};

enum class Progress { pending, reached, failed };

/// Follows one service towards a goal. Start it before sending the command that it waits on.
class Waiter {
 public:
  /// `service` must outlive the waiter. With no room for a FIFO, it falls back on reading the status now and then.
  static Result<Waiter> start(const ServiceDir& service, Goal goal);

  /// A wait for `up` or `ready` fails on a permanent failure; any wait fails if the supervisor leaves first.
  Progress progress() const { return progress_; }
  const ServiceDir& service() const { return *service_; }

  /// For a caller with its own poll: the descriptor to watch (or -1), and when `update` is due regardless.
  int fd() const { return listener_.fd(); }
  Instant next_poll() const;
  /// Takes in what has happened, without waiting.
  void update();
  /// Takes in what has happened since the goal was reached. A service that has left that state is pending again.
  void recheck();

  /// Waits for this service alone. `pending` means that the deadline passed.
  Progress wait(Instant deadline);

 private:
  Waiter(const ServiceDir& service, Goal goal, Listener listener);
  Result<> observe();
  void apply(char letter);
  void judge(bool up, bool ready);

  const ServiceDir* service_;
  Goal goal_;
  Listener listener_;
  Progress progress_ = Progress::pending;
  pid_t first_pid_ = 0;
  /// Events that came after the one that reached the goal.
  std::string later_events_;
};

enum class Quorum { all, any };

/// Waits until all of the waiters, or any, are no longer pending. Returns false at the deadline.
bool wait_until(std::span<Waiter> waiters, Quorum quorum, Instant deadline);

/// Waits until all of the services that have not failed are at their goals at the same time.
bool wait_until_all_at_once(std::span<Waiter> waiters, Instant deadline);

/// Waits for one service, with no command sent. `pending` means that the deadline passed.
Result<Progress> await(const ServiceDir& service, Goal goal, Instant deadline);

/// Sends `letters`, then waits.
Result<Progress> command_and_await(const ServiceDir& service, std::string_view letters, Goal goal, Instant deadline);

}  // namespace senary
