#pragma once

#include <list>

#include "senary/rc/transition.hpp"

namespace senary::rc {

/// The process that makes the transitions which a command asks for. It is a child of the command, in a session of its
/// own, so that it can see its oneshots to their end and record the outcome even if the command times out, is
/// interrupted or is killed.
class Worker {
 public:
  struct Options {
    Instant deadline = never;
    /// As in Context.
    bool attended = false;
    /// What SIGINT and SIGTERM do to the jobs.
    Interruption on_signal = Interruption::leave;
    /// Otherwise the command's death counts as SIGTERM.
    bool outlives_command = false;
    /// SIGINT and SIGTERM end the command alone.
    bool outlives_signals = false;
  };
  using Condition = std::function<bool()>;

  /// Runs `work` in the worker, and returns its code in both processes. The command does not wait for the oneshots
  /// that `work` leaves running. With no pid to spare, the command is its own worker.
  static int run(const Options& options, const std::function<int(Worker&)>& work);

  /// `live` is null, or has enrolled. Until this is called, a signal simply ends the worker.
  Result<> open(Live* live);
  /// Takes the lock for a plan. The next wait gives it up. It fails as `await` does, and during a shutdown.
  Result<> lock();
  /// Takes it for a last record, even after a timeout or a signal.
  bool lock_to_leave();

  /// Makes one transition, and returns it. ETIMEDOUT or EINTR says what was still being waited for. It is left early
  /// once `is_obsolete`.
  Result<const Transition*> move(const Selection& goals, Direction direction, const Condition& is_obsolete = {});
  /// Reloads the services side by side, and tells `on_end` what went wrong with each, if anything. It fails likewise.
  Result<> reload(const Strings& names,
                  const std::function<void(const std::string& name, const std::string& problem)>& on_end);
  /// Turns the loop until `is_done`, and fails likewise.
  Result<> await(const Condition& is_done, const std::function<std::string()>& activity, Instant deadline);

  Instant deadline() const { return options_.deadline; }
  EventLoop& loop() { return loop_; }
  Context& context() { return *context_; }

 private:
  Worker(const Options& options, pid_t caller) : options_(options), caller_(caller) {}
  void on_signal(int number);
  void linger(FdView answer, int code);

  Options options_;
  pid_t caller_;
  EventLoop loop_;
  Relay relay_;
  std::optional<Context> context_;
  std::list<Transition> transitions_;
  bool is_interrupted_ = false;
};

}  // namespace senary::rc
