#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>

#include "senary/commands/catalog.hpp"
#include "senary/commands/helper_process.hpp"
#include "senary/launch/pid_file.hpp"
#include "senary/sys/files.hpp"
#include "senary/sys/signals.hpp"
#include "senary/sys/spawn.hpp"

namespace senary::commands {
namespace {

constexpr auto options = std::to_array<Option>({
    {'t', "timeout-ready", "MS", "Kill PROGRAM if it has not exited after this long (default 0: never)"},
    {'d', "notification-fd", "FD", "Announce readiness on FD once PROGRAM has exited and the daemon is known"},
});

constexpr int bad_pid_file = 104;

/// Stands in for a daemon that puts itself in the background. The "starter" is the daemon's first process.
class Watcher {
 public:
  Watcher(std::string pid_file, Strings command) : pid_file_(std::move(pid_file)), command_(std::move(command)) {}

  Result<int> run(Millis timeout, int notification) {
    block_all_signals();
    const auto starter = spawn({.arguments = command_});
    if (!starter) return fail(exec_failure_code(starter.error().code), starter.error());
    if (const int status = await_starter(*starter, deadline_after(timeout)); status != 0) {
      if (const auto named = pid_file_.read(); !named || is_gone(*named))
        best_effort(remove_file(cwd, pid_file_.path()));
      return fail(shell_exit_code(status), failure(0, "{} ended with {}", command_[0], describe_exit(status)));
    }
    const auto daemon = find_daemon();
    if (!daemon) return fail(daemon.failed_with(ESRCH) ? 111 : bad_pid_file, daemon.error());
    if (stop_signal_ != 0) kill(*daemon, stop_signal_);
    if (notification >= 0) best_effort(write_all(Fd(notification), "\n", "to the notification descriptor"));
    return await_daemon(*daemon);
  }

 private:
  /// Other children stay unreaped for now, so that the status of a daemon that has died already is kept.
  int await_starter(pid_t starter, Instant deadline) {
    const auto pass_signal_on = [&](Instant until) {
      const int signal = take_signal({}, until);
      if (signal == SIGTERM || signal == SIGINT || signal == SIGQUIT) stop_signal_ = signal;
      if (signal != 0 && signal != SIGCHLD) kill(starter, signal);
      return true;
    };
    if (const auto status = await_child(starter, deadline, pass_signal_on)) return *status;
    report::warning("{} has not gone into the background in time; killing it", command_[0]);
    kill(starter, SIGKILL);
    return wait_for_child(starter);
  }

  /// Signals stay pending meanwhile.
  Result<pid_t> find_daemon() const {
    for (const Instant deadline = now() + launch::pid_file_patience;; sleep_until(now() + 10ms)) {
      // Asked first, because a daemon may write the file and end between the two questions.
      const bool may_still_come = now() < deadline && (!pid_file_.adopts_orphans() || has_child());
      if (auto daemon = pid_file_.daemon(command_[0]); daemon || !may_still_come) return daemon;
    }
  }

  Result<int> await_daemon(pid_t daemon) const {
    for (;;) {
      int status = 0;
      for (pid_t ended = 0; (ended = waitpid(-1, &status, WNOHANG)) > 0;) {
        if (ended == daemon) return shell_exit_code(status);
      }
      const int signal = take_signal({}, has_child(daemon) ? never : now() + liveness_interval);
      if (!pid_file_.is_ours(daemon))
        return failure(ECHILD, "pid {} has ended, and another process took its exit code", daemon);
      if (signal != 0 && signal != SIGCHLD) kill(daemon, signal);
    }
  }

  launch::PidFile pid_file_;
  Strings command_;
  /// The starter may have got this too late to act on it, so the daemon gets it too.
  int stop_signal_ = 0;
};

Result<int> run(const Invocation& call) {
  const Millis timeout = TRY(call.duration("timeout-ready", 0ms));
  int notification = -1;
  if (call.has("notification-fd")) {
    if (TRY(call.number("notification-fd", 0)) < 3) return usage_error("the notification descriptor must be 3 or more");
    notification = TRY(notification_descriptor(call));
    fcntl(notification, F_SETFD, FD_CLOEXEC);
  }
  return Watcher(call.operands[0], call.operands_from(1)).run(timeout, notification);
}

}  // namespace

constinit const Command s6_background_watch{
    .name = "s6-background-watch",
    .summary = "Stay in the foreground for a daemon that forks and writes a pid file",
    .operands = "PIDFILE PROGRAM [ARGUMENT]...",
    .least_operands = 2,
    .most_operands = unlimited,
    .completes = Completes::files,
    .options = options,
    .details =
        "Passes every signal but SIGKILL and SIGSTOP on to the daemon, and exits with its code. Exits 104 if\n"
        "PIDFILE holds no pid 5 seconds after PROGRAM has exited, and 111 if PROGRAM did not start that process.",
    .run = run,
};

}  // namespace senary::commands
