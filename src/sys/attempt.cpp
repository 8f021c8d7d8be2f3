#include "senary/sys/attempt.hpp"

#include <sys/wait.h>

#include <csignal>

namespace senary {
namespace {

constexpr Millis grace = 500ms;

/// Leaves the child a zombie, so that its pid and group stay safe to signal.
bool has_exited(pid_t child) {
  siginfo_t info{};
  return waitid(P_PID, static_cast<id_t>(child), &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
}

}  // namespace

Result<Attempt> Attempt::start(const Strings& arguments, Grouping grouping) {
  // If it was inherited as ignored, the kernel would discard the exit status.
  std::signal(SIGCHLD, SIG_DFL);
  const pid_t pid = TRY(spawn({.arguments = arguments, .options = {.shell_fallback = true}, .grouping = grouping}));
  return Attempt(pid, grouping != Grouping::inherited);
}

Attempt::~Attempt() {
  if (pid_ == 0) return;
  for (const int signal : {SIGTERM, SIGKILL}) {
    kill(leads_group_ ? -pid_ : pid_, signal);
    for (const Instant deadline = now() + grace; !has_exited(pid_) && now() < deadline;) sleep_until(now() + 5ms);
  }
  waitpid(pid_, nullptr, WNOHANG);
}

std::optional<bool> Attempt::succeeded() {
  int status = 0;
  if (pid_ == 0 || waitpid(pid_, &status, WNOHANG) != pid_) return std::nullopt;
  pid_ = 0;
  return status == 0;
}

}  // namespace senary
