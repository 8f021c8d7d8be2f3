#pragma once

#include <csignal>

#include "senary/protocol/job_record.hpp"
#include "senary/sys/cleanup_child.hpp"
#include "senary/sys/event_loop.hpp"
#include "senary/sys/files.hpp"
#include "senary/sys/spawn.hpp"

namespace senary::launch {

struct Job {
  /// It gets a process group of its own.
  SpawnRequest request;
  /// What a running job gets at a stop, in place of the signal that came.
  std::optional<int> stop_signal = std::nullopt;
  /// A further signal that asks for a stop.
  int stop_request = SIGTERM;
  /// How long a running job may go on at a stop before it is signalled.
  Millis grace = 0ms;
  /// Otherwise SIGHUP goes to a running job, like SIGUSR1 and SIGUSR2.
  bool ignores_hangup = false;
  /// The limit that the job keeps to by itself, if it has one.
  std::optional<Millis> timeout = std::nullopt;
};

/// Runs a job, one run at a time. If the working directory is a service's, its `job_file` keeps other runners out
/// meanwhile and gets the outcome, and its listeners are told.
class JobRunner {
 public:
  explicit JobRunner(const Job& job) : job_(job) {}

  /// Takes over the signals and children of the process.
  Result<> open();
  EventLoop& loop() { return loop_; }
  std::string name() const;
  bool is_running() const { return run_ != 0; }
  /// SIGTERM, SIGINT or SIGQUIT has come.
  bool is_told_to_stop() const { return stop_signal_ != 0; }
  std::optional<int> last_exit() const { return record_.last_exit; }

  /// Must come before each `start`. EBUSY if a run is still under way at the deadline.
  Result<> claim(Instant deadline);
  void start();
  /// Signals a running job and awaits it, with all that it has started.
  void stop();

 private:
  void pass_stop_on() const;
  void on_signal(int number);
  void end(int code, std::string outcome);
  void publish(char letter) const;

  const Job& job_;
  const bool is_service_ = exists(cwd, "supervise/control");
  EventLoop loop_;
  Fd file_;
  JobRecord record_;
  pid_t run_ = 0;
  pid_t stopped_run_ = 0;
  /// If we are killed it kills the job, which could otherwise overlap the next.
  std::optional<CleanupChild> cleanup_;
  int stop_signal_ = 0;
};

/// Waits for a run that is under way, makes one, and returns its exit code.
Result<int> run_job_now(const Job& job);

}  // namespace senary::launch
