#pragma once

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

  /// Runs `work` in the worker, and returns its code in both processes. The command does not wait for the oneshots
  /// that `work` leaves running. With no pid to spare, the command is its own worker.
  static int run(const Options& options, const std::function<int(Worker&)>& work);

  /// Takes the lock that transitions need, waiting until the deadline.
  Result<> lock(Live& live) const;
  /// Call it once `live`, which may be null, is locked. Until then a signal simply ends the worker.
  Result<> open(Live* live);

  /// Makes one transition, and returns it. ETIMEDOUT or EINTR says what was still being waited for.
  Result<const Transition*> move(const Selection& selection, Direction direction, Selection spared = {});
  /// Reloads the services side by side, and tells `on_end` what went wrong with each, if anything. It fails likewise.
  Result<> reload(const Selection& selection,
                  const std::function<void(size_t service, const std::string& problem)>& on_end);

  /// Turns the loop until `is_done`, and fails likewise.
  Result<> await(const std::function<bool()>& is_done, const std::function<std::string()>& activity, Instant deadline);

  Instant deadline() const { return options_.deadline; }
  EventLoop& loop() { return loop_; }
  Context& context() { return *context_; }

 private:
  explicit Worker(const Options& options) : options_(options) {}
  void on_signal(int number);
  void linger(FdView answer, int code);

  Options options_;
  EventLoop loop_;
  std::optional<Context> context_;
  std::optional<Transition> transition_;
  bool is_interrupted_ = false;
};

/// Whether /init has begun to stop the container.
bool is_shutting_down();

}  // namespace senary::rc
