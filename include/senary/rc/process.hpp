#pragma once

#include "senary/rc/command_output.hpp"
#include "senary/sys/event_loop.hpp"
#include "senary/sys/spawn.hpp"

namespace senary::rc {

/// A command that runs in a session of its own.
class Process {
 public:
  explicit Process(EventLoop& loop);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  /// The command runs on, and nobody hears of its end.
  ~Process();

  /// With a `relay`, the output goes there under `label`, and `on_exit` waits briefly until it has been passed on.
  Result<> start(SpawnRequest request, std::function<void(int wait_status)> on_exit, const Relay* relay = nullptr,
                 const std::string& label = {});
  /// 0 while nothing runs.
  pid_t pid() const { return pid_; }

  /// Sends its process group SIGTERM, and SIGKILL after `grace`; with no grace, only SIGKILL. `on_exit` then waits for
  /// the whole group, but no longer than a second after SIGKILL.
  void terminate(Millis grace);

 private:
  void signal(int number) const;
  void watch_group();
  void await_output();
  void conclude();

  EventLoop& loop_;
  Timer timer_;
  Timer output_timer_;
  pid_t pid_ = 0;
  std::optional<CommandOutput> output_;
  Instant ended_at_ = never;
  std::function<void(int wait_status)> on_exit_;
  /// Set once the group's leader has ended.
  std::optional<int> wait_status_;
  /// What is left of the group then, if it has been told to end.
  std::optional<EndingGroup> rest_;
  Instant kill_at_ = never;
  bool is_killed_ = false;
  bool is_hurried_ = false;
};

/// Repeats a step that failed for lack of pids, descriptors or memory, which other jobs give back as they end.
class Retry {
 public:
  Retry(EventLoop& loop, Callback step) : timer_(loop, std::move(step)) {}

  /// Whether the step will be repeated: while any Process runs, and for a second after the last. All steps share that
  /// second, so a shortage that lasts delays a shutdown only once.
  bool after(const Error& error);
  void cancel() { timer_.set(never); }

 private:
  Timer timer_;
};

/// The wait status with which a shell would report a command that could not be started.
inline int wait_status_of(const Error& spawn_failure) { return exec_failure_code(spawn_failure.code) << 8; }

}  // namespace senary::rc
