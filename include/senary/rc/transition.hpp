#pragma once

#include <map>

#include "senary/rc/service_jobs.hpp"
#include "senary/sys/report.hpp"

namespace senary::rc {

/// Moves services up or down, in parallel as far as dependencies allow, on a loop that the caller turns.
/// The caller holds the lock of the live state.
class Transition {
 public:
  /// `selection` must be closed in `direction`. Services that already stand so are passed over.
  Transition(Context& context, const Selection& selection, Direction direction);

  /// Starts what can start and frees what has ended. Call it between turns of the loop.
  void advance();
  bool over() const { return running_.empty(); }
  /// Whether every service has moved.
  bool succeeded() const { return over() && failed_.empty() && schedule_.left().empty(); }
  const Indices& failed() const { return failed_; }
  /// What it is waiting for.
  std::string activity() const;

  /// Starts nothing further. What has begun goes on, and is recorded.
  void freeze();
  /// Also signals what has begun, and no longer heeds it. It may be called during a turn of the loop.
  void abandon();

 private:
  void begin(size_t service);
  void conclude(size_t service, const Job::Outcome& outcome);
  /// An attended transition leaves the telling to its caller.
  void say(report::Level level, std::string_view message) const;
  void report_waiting();
  void report_blocked();

  Context& context_;
  Direction direction_;
  Schedule schedule_;
  std::map<size_t, std::unique_ptr<Job>> running_;
  Indices ended_;
  Indices failed_;
  bool frozen_ = false;
  Millis report_interval_;
  Timer report_timer_;
};

/// Whether a transition in `direction` has anything to do for the service.
bool must_move(const Live& live, size_t service, Direction direction);

/// Turns the loop until the transition is over. Returns false at the deadline, with the transition frozen.
bool complete(EventLoop& loop, Transition& transition, Instant deadline);

}  // namespace senary::rc
