#pragma once

#include <memory>

#include "senary/sys/event_loop.hpp"
#include "senary/sys/spawn.hpp"

namespace senary::rc {

/// One thing that a transition waits for. It works on the event loop and ends by calling `finish`, once.
class Job {
 public:
  struct Outcome {
    /// Empty for a success.
    std::string problem = {};
    std::optional<int> wait_status = std::nullopt;
    bool skipped = false;
  };

  virtual ~Job() = default;

  /// `on_finish` may be called before this returns, and must not destroy the job.
  void run(std::function<void(const Outcome&)> on_finish) {
    on_finish_ = std::move(on_finish);
    start();
  }

  /// What is taking the time, to follow "waiting for".
  virtual std::string activity() const = 0;
  /// The job is no longer wanted: it sends SIGTERM to what it started, starts no more, and never finishes.
  void cancel() {
    on_finish_ = nullptr;
    abandon();
  }

 protected:
  virtual void abandon() = 0;
  virtual void start() = 0;
  void finish(const Outcome& outcome) {
    if (on_finish_) std::exchange(on_finish_, nullptr)(outcome);
  }

 private:
  std::function<void(const Outcome&)> on_finish_;
};

/// A command that runs in a session of its own.
class Process {
 public:
  explicit Process(EventLoop& loop) : loop_(loop) {}
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  /// The command runs on, unheeded.
  ~Process();

  Result<> start(SpawnRequest request, std::function<void(int wait_status)> on_exit);
  /// Signals its whole process group.
  void signal(int number) const;

 private:
  EventLoop& loop_;
  pid_t pid_ = 0;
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
int wait_status_of(const Error& spawn_failure);

}  // namespace senary::rc
