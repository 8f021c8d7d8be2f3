#pragma once

#include <map>

#include "senary/rc/job.hpp"
#include "senary/sys/report.hpp"

namespace senary::rc {

/// Sees services to where their records say that they are wanted, in parallel as far as dependencies allow. It runs on
/// the loop, and takes the lock only to read and write records.
///
/// Any number may be under way. What a transition does with a service follows from the record alone, so after a change
/// by another it starts over. It claims a service while it moves it. It takes a longrun over from an earlier claimant,
/// waits for a oneshot's, and takes either's outcome for its own. A service that a later request wants the other way
/// is *overruled*.
class Transition {
 public:
  struct Failure {
    std::string cause;
    /// That of the record.
    uint32_t generation = 0;
  };

  /// The requests for `goals` have been recorded. Other services do not move unless they are wanted since, but keep the
  /// order between what comes before and after them. It gives up the lock.
  Transition(Context& context, const Selection& goals, Direction direction);

  bool over() const { return is_settled() && running_.empty() && on_trial_.empty(); }
  /// Only trials are left.
  bool is_settled() const { return (order_ || frozen_) && followed_.empty() && running_.size() == trials_; }
  /// Whether every service has moved. For the boot, one that is overruled need not.
  bool succeeded() const { return is_settled() && !is_cut_short_ && failures_.empty() && order_->left().empty(); }
  const std::map<std::string, Failure>& failures() const { return failures_; }
  /// The services that have to move, and whose turn has not come.
  Indices held_back() const;
  /// It has failed, or something that it needs has.
  bool is_doomed(size_t service) const { return order_ && order_->is_abandoned(service); }
  /// What it is waiting for.
  std::string activity() const;

  /// Starts nothing further. What has begun goes on, and is recorded. It may be called during a turn of the loop.
  void freeze();
  /// Freezes, and tells each job why.
  void interrupt(Interruption why);
  /// Records what has ended and starts what can start. The loop calls it; others may between turns.
  void advance();

 private:
  struct Running {
    std::unique_ptr<Job> job;
    /// That of the record, which another one means has been taken over.
    uint32_t generation = 0;
    bool is_trial = false;
    /// When it is overtaken at a shutdown, or else cut short.
    Instant due_at = never;
    bool is_overtaken = false;
  };

  void start_over();
  void visit_to_start(size_t service);
  void visit_to_stop(size_t service);
  void visit(size_t service) { is_up_ ? visit_to_start(service) : visit_to_stop(service); }
  /// Frees what waits for the service, once.
  void pass(size_t service);
  /// It has failed, so only what merely keeps the order with it goes on.
  void hold_back(size_t service);
  void overrule(size_t service);
  void begin_in_turn(size_t service);
  void launch(size_t service, Task task);
  void take_news(const std::string& name);
  void conclude(size_t service, const Job::Outcome& outcome);
  void end_step(const std::string& name, bool failed, const std::string& last = {});
  void on_due();
  bool has_running_producer(size_t service) const;
  std::string_view speaker() const;
  bool is_told_of(const Node& node) const;
  /// An attended transition leaves the telling to its caller.
  void say(report::Level level, std::string_view message) const;
  void report_waiting();

  Context& context_;
  Live& live_;
  const bool is_up_;
  const Instant began_ = now();
  const size_t most_running_ = control::most_moves();

  // These go by name, since they outlast the graph.
  Strings goal_names_;
  std::map<std::string, Running> running_;
  size_t trials_ = 0;
  Strings news_;
  std::map<std::string, Failure> failures_;
  /// The services that it has claimed at some time, and whether the timeline has yet to see their end.
  std::map<std::string, bool> claimed_;
  /// The generation of each longrun's last trial.
  std::map<std::string, uint32_t> tried_;

  // These are made anew when it starts over.
  uint32_t generation_ = 0;
  std::optional<definitions::DependencyOrder> order_;
  Selection goals_;
  Selection passed_;
  Selection overruled_;
  /// The services that are another's to move for now.
  Strings followed_;
  Indices on_trial_;
  /// Loggers whose turn has come while an overtaken service still writes to them.
  Indices deferred_;

  bool frozen_ = false;
  bool is_cut_short_ = false;
  Millis report_interval_ = 1s;
  Timer report_timer_{context_.loop, [this] { report_waiting(); }};
  Timer advance_timer_{context_.loop, [this] { advance(); }};
  Timer due_timer_{context_.loop, [this] { on_due(); }};
};

/// Whether /init has begun to stop the container.
bool is_shutting_down();

/// Records a request to stop all of a selection, after which no start is owed. It needs the lock.
void request_stops(Live& live, const Selection& selection);

}  // namespace senary::rc
