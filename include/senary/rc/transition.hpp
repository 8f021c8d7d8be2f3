#pragma once

#include <map>

#include "senary/rc/job.hpp"
#include "senary/sys/report.hpp"

namespace senary::rc {

/// Moves services up or down, in parallel as far as dependencies allow, on a loop that the caller turns. The caller
/// holds the lock of the live state until the transition is over or frozen.
class Transition {
 public:
  /// `selection` must be closed in `direction`. Services that already stand so are passed over. A oneshot whose command
  /// still runs from an earlier transition is waited for first. Those that are `spared` do not move, but still keep the
  /// order between what comes before and after them.
  Transition(Context& context, const Selection& selection, Direction direction, Selection spared = {});

  /// Starts what can start and frees what has ended. Call it between turns of the loop.
  void advance();
  bool over() const { return running_.empty() && joined_.empty(); }
  /// Whether every service has moved.
  bool succeeded() const { return over() && !is_cut_short_ && failed_.empty() && order_.left().empty(); }
  const Indices& failed() const { return failed_; }
  /// The services that have to move, and whose turn has not come.
  Indices held_back() const;
  /// What it is waiting for.
  std::string activity() const;

  /// Starts nothing further. What has begun goes on, and is recorded. It may be called during a turn of the loop.
  void freeze();
  /// Freezes, and tells each job why.
  void interrupt(Interruption why);

 private:
  /// A oneshot that another transition is moving.
  struct Joined {
    size_t service;
    Instant since;
  };

  struct Running {
    std::unique_ptr<Job> job;
    WallTime began_at;
    Instant overtake_at = never;
  };

  void begin(size_t service);
  /// Frees what waits for the service, once.
  void pass(size_t service);
  void overtake();
  bool has_running_producer(size_t service) const;
  void drop_pending_start(size_t service);
  void note_beginning(size_t service);
  void wait_for_other(size_t service);
  void look_at_joined();
  void conclude(size_t service, const Job::Outcome& outcome);
  /// An attended transition leaves the telling to its caller.
  void say(report::Level level, std::string_view message) const;
  void report_waiting();

  Context& context_;
  Direction direction_;
  definitions::DependencyOrder order_;
  Selection spared_;
  size_t most_running_;
  std::map<size_t, Running> running_;
  std::vector<Joined> joined_;
  Selection passed_;
  /// Loggers whose turn has come while an overtaken service still writes to them.
  Indices deferred_;
  Indices ended_;
  Indices failed_;
  bool frozen_ = false;
  bool is_cut_short_ = false;
  Millis report_interval_;
  Timer report_timer_;
  /// It only wakes the loop, so that `advance` looks at the joined.
  Timer join_timer_;
  Timer overtake_timer_;
};

/// Whether a transition in `direction` has anything to do for the service.
bool must_move(const Live& live, size_t service, Direction direction);

}  // namespace senary::rc
