#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>

#include "senary/commands/catalog.hpp"
#include "senary/commands/helper_process.hpp"
#include "senary/sys/files.hpp"
#include "senary/sys/processes.hpp"
#include "senary/sys/signals.hpp"
#include "senary/sys/spawn.hpp"

namespace senary::commands {
namespace {

constexpr auto options = std::to_array<Option>({
    {'t', "timeout-ready", "MS", "Kill PROGRAM if it has not exited after this long (default 0: never)"},
    {'d', "notification-fd", "FD", "Announce readiness on FD once PROGRAM has exited and the daemon is known"},
});

constexpr int bad_pid_file = 104;
/// Many daemons write their pid file only after the first process has exited.
constexpr Millis pid_file_patience = 5s;
constexpr int deepest_descent = 64;

/// Stands in for a daemon that puts itself in the background. The "starter" is the daemon's first process.
class Watcher {
 public:
  Watcher(std::string pid_file, Strings command) : pid_file_(std::move(pid_file)), command_(std::move(command)) {}

  Result<int> run(Millis timeout, int notification) {
    block_all_signals();
    // Older versions of qemu-user refuse this.
    adopts_orphans_ = prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0;
    const auto starter = spawn({.arguments = command_});
    if (!starter) return fail(exec_failure_code(starter.error().code), starter.error());
    if (const int status = await_starter(*starter, deadline_after(timeout)); status != 0) {
      if (const auto named = read_pid(); !named || is_gone(*named)) best_effort(remove_file(cwd, pid_file_));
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

  Result<pid_t> read_pid() const {
    const std::string content = TRY(read_file(cwd, pid_file_, 4096));
    const auto pid = parse_unsigned(trim(std::string_view(content).substr(0, content.find('\n'))), INT32_MAX);
    if (!pid || *pid == 0) return failure(EINVAL, "{} does not hold a pid", pid_file_);
    return static_cast<pid_t>(*pid);
  }

  /// The pid file may be stale, or written by a user, so only a process that we have started is believed.
  bool is_ours(pid_t pid) const {
    if (has_child(pid)) return true;
    auto process = inspect_process(pid);
    if (!process || process->inert || pid == getpid()) return false;
    if (!adopts_orphans_) {
      const auto self = inspect_process(getpid());
      return self && process->start_time >= self->start_time;
    }
    for (int depth = 0; process && depth < deepest_descent; ++depth) {
      if (process->parent == getpid()) return true;
      process = inspect_process(process->parent);
    }
    return false;
  }

  /// Signals stay pending meanwhile.
  Result<pid_t> find_daemon() const {
    for (const Instant deadline = now() + pid_file_patience;; sleep_until(now() + 10ms)) {
      // Asked first, because a daemon may write the file and end between the two questions.
      const bool may_still_come = now() < deadline && (!adopts_orphans_ || has_child());
      const auto pid = read_pid();
      if (pid && is_ours(*pid)) return pid;
      if (may_still_come) continue;
      if (!pid) return within(text("{} has exited", command_[0]), pid.error());
      return failure(ESRCH, "{} names pid {}, which is no process that {} has started", pid_file_, *pid, command_[0]);
    }
  }

  Result<int> await_daemon(pid_t daemon) const {
    for (;;) {
      int status = 0;
      for (pid_t ended = 0; (ended = waitpid(-1, &status, WNOHANG)) > 0;) {
        if (ended == daemon) return shell_exit_code(status);
      }
      const int signal = take_signal({}, has_child(daemon) ? never : now() + liveness_interval);
      if (!is_ours(daemon)) return failure(ECHILD, "pid {} has ended, and another process took its exit code", daemon);
      if (signal != 0 && signal != SIGCHLD) kill(daemon, signal);
    }
  }

  std::string pid_file_;
  Strings command_;
  bool adopts_orphans_ = false;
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
