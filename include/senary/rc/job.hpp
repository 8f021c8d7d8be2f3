#pragma once

#include <memory>

#include "senary/control/mover.hpp"
#include "senary/rc/live.hpp"
#include "senary/rc/process.hpp"
#include "senary/rc/timeline.hpp"

namespace senary::rc {

/// What jobs share.
struct Context {
  EventLoop& loop;
  Live& live;
  /// The variables that scripts get.
  Environment environment;
  /// The container is stopping: a failure holds nothing up, and the scanner keeps nothing that it lets go of.
  bool shutdown = false;
  /// When that began.
  Instant shutdown_began = never;
  /// Someone is waiting to be told the outcome: a longrun's first crash ends the wait, though not its restarts.
  bool attended = false;
  /// What a service that has stopped is recorded as.
  State stopped_state = State::down;
  /// A stop is only the first half of a restart, so it does not call off the starts that are pending.
  bool restarting = false;
  /// The definitions have changed, so a oneshot's `down` may have left with its files. Its failure holds nothing up.
  bool applying = false;
  /// Where the output of oneshots goes, and that of the scripts of cont-init.d and cont-finish.d.
  OutputSource output_for = {};
  OutputSource script_output_for = {};
  /// Set for the boot.
  TimelineWriter* timeline = nullptr;
};

/// Why the jobs of a transition are told to hurry.
enum class Interruption {
  /// Nobody waits any longer. Longruns are left on their way, and oneshots run to their end.
  leave,
  /// The same, but a longrun that is starting is taken down again.
  withdraw,
  /// The container is stopping, so a command that brings something up is ended too.
  shutdown,
};

/// The work of moving one service. It works on the event loop and ends by calling `finish`, once.
class Job {
 public:
  struct Outcome {
    /// A job that was `left` has not seen the end of what it began. One that is `undelivered` has failed before its
    /// service heard of it.
    enum Kind { completed, skipped, withdrawn, left, undelivered };

    /// Empty for a success.
    std::string problem = {};
    std::optional<int> wait_status = std::nullopt;
    Kind kind = completed;
    /// For the timeline: the step that a built-in stage has ended with.
    std::string last_step = {};
  };

  Job(Context& context, size_t service) : context_(context), service_(service) {}
  virtual ~Job() = default;

  /// `on_finish` may be called before this returns, and must not destroy the job.
  void run(std::function<void(const Outcome&)> on_finish) {
    on_finish_ = std::move(on_finish);
    start();
  }
  bool is_finished() const { return !on_finish_; }

  /// What is taking the time, to follow "waiting for".
  virtual std::string activity() const = 0;
  /// The job still finishes, at once or when its command has ended.
  virtual void interrupt(Interruption why) = 0;

 protected:
  virtual void start() = 0;
  void finish(const Outcome& outcome) {
    if (on_finish_) std::exchange(on_finish_, nullptr)(outcome);
  }
  const Definition& definition() const { return context_.live.graph().services[service_].definition; }

  Context& context_;
  const size_t service_;

 private:
  std::function<void(const Outcome&)> on_finish_;
};

std::unique_ptr<Job> make_job(Context& context, size_t service, Direction direction);
/// Sends a longrun its reload signal, or runs a oneshot's `reload`.
std::unique_ptr<Job> make_reload_job(Context& context, size_t service);

/// The built-in oneshots fix-attrs and legacy-cont-init, whose `down` is cont-finish.d.
std::unique_ptr<Job> make_script_stage_job(Context& context, size_t service, Direction direction);
/// The built-in oneshot legacy-services. It starts services.d and whatever cont-init has put in the scan directory. It
/// stops services.d, and at shutdown every service that is not s6-rc's.
std::unique_ptr<Job> make_legacy_services_job(Context& context, size_t service, Direction direction);

/// Adds SENARY_STOP_TIMEOUT to the order that stops a service.
control::Order with_stop_timeout(control::Order order, const std::string& name);

}  // namespace senary::rc
