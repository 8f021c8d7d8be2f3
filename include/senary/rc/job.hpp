#pragma once

#include <memory>
#include <set>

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
  /// Set if the container is stopping: a failure holds nothing up, and the scanner keeps nothing that it lets go of.
  Instant shutdown_began = never;
  /// Someone is waiting to be told the outcome: a longrun's first crash ends the wait, though not its restarts.
  bool attended = false;
  /// The generation in which the plan was recorded.
  uint32_t planned_at = 0;
  /// The session of the command that has asked. A oneshot that runs it is not waited for.
  pid_t caller = 0;
  /// If a oneshot is asking: its command, and those of the running oneshots that it needs, which have started it.
  std::set<pid_t> calling_steps = {};
  /// Another step may be waiting for those, so a stop waits for no step in turn.
  bool are_callers_awaited = false;
  /// A stop is only the first half of a restart.
  bool restarting = false;
  /// The definitions have changed, so a oneshot's `down` may have left with its files. Its failure holds nothing up.
  bool applying = false;
  /// The services that stop in order to be removed.
  std::set<std::string> removed = {};
  const Relay* relay = nullptr;
  /// Every service was made by `senary add`, so the log speaks neither of s6-rc nor of its stages.
  bool is_all_added = false;
  /// Set for the boot.
  TimelineWriter* timeline = nullptr;
  /// The boot has waited in vain for a service of services.d.
  bool has_unready_services = false;
  /// For a command that a job starts at once; else -1.
  int birth_record = -1;
  Instant locked_out_since = never;

  bool is_boot() const { return timeline != nullptr; }
  bool is_shutdown() const { return shutdown_began != never; }
  /// A prefix labels the output of services, and JSON that of boot scripts too.
  const Relay* relay_for_scripts() const { return relay->labels == Labels::json && !relay->echoes ? relay : nullptr; }
  /// Whether the records may be changed now. After a second that is also so without the lock, at a shutdown or if they
  /// cannot be read.
  bool lock();
};

/// That of a command which has exited 1.
inline constexpr int failed_wait_status = 1 << 8;

/// Why the jobs of a transition are told to hurry.
enum class Interruption {
  /// Nobody waits any longer. Longruns are left on their way, and oneshots run to their end.
  leave,
  /// The same, but a longrun that is starting is taken down again.
  withdraw,
  /// A command that brings something up is ended too.
  end,
};

/// A longrun's *trial* follows its start, and fails if it dies at once.
enum class Task { start, stop, reload, trial };

/// The work of moving one service. It works on the event loop, leaves the records to its transition, and ends by
/// calling `finish`.
class Job {
 public:
  struct Outcome {
    /// A job that was `left` has not seen the end of what it began. One that is `undelivered` has failed before its
    /// service heard of it. A built-in stage is `flawed` if a part of it has failed and the boot goes on.
    enum Kind { completed, skipped, flawed, withdrawn, left, undelivered };

    /// Empty for a success.
    std::string problem = {};
    std::optional<int> wait_status = std::nullopt;
    Kind kind = completed;
    /// For the timeline: the step that a built-in stage has ended with.
    std::string last_step = {};
  };

  /// It keeps a copy of the definition, since the graph may be replaced meanwhile.
  Job(Context& context, const Definition& definition) : context_(context), definition_(definition) {}
  virtual ~Job() = default;

  /// `on_news` is called when the job has a new command or has finished, which may be before this returns.
  void run(Callback on_news) {
    on_news_ = std::move(on_news);
    start();
  }
  const std::optional<Outcome>& outcome() const { return outcome_; }
  pid_t command() const { return command_; }

  /// What is taking the time, to follow "waiting for".
  virtual std::string activity() const = 0;
  /// The job still finishes, at once or when its command has ended.
  virtual void interrupt(Interruption why) = 0;

 protected:
  virtual void start() = 0;
  void note_command(pid_t pid) {
    command_ = pid;
    on_news_();
  }
  void finish(Outcome outcome) {
    if (!outcome_) outcome_ = std::move(outcome);
    on_news_();
  }

  Context& context_;
  const Definition definition_;

 private:
  Callback on_news_;
  std::optional<Outcome> outcome_;
  pid_t command_ = 0;
};

/// To reload is to send a longrun its reload signal, or to run a oneshot's `reload`.
std::unique_ptr<Job> make_job(Context& context, const Node& node, Task task);

/// The built-in oneshots fix-attrs and legacy-cont-init, whose `down` is cont-finish.d.
std::unique_ptr<Job> make_script_stage_job(Context& context, const Definition& definition, Task task);
/// The built-in oneshot legacy-services. It starts services.d and whatever cont-init has put in the scan directory. It
/// stops services.d, and at shutdown every service that is not s6-rc's.
std::unique_ptr<Job> make_legacy_services_job(Context& context, const Definition& definition, Task task);

/// Adds SENARY_STOP_TIMEOUT to the order that stops a service.
control::Order with_stop_timeout(control::Order order, const std::string& name);

}  // namespace senary::rc
