#include "senary/sys/child.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "senary/sys/processes.hpp"
#include "senary/sys/signals.hpp"

namespace senary {
namespace {

constexpr Millis quickest_look = 1ms;
constexpr Millis slowest_look = 100ms;

int peek(pid_t child, siginfo_t& info) {
  const bool is_any = child == any_child;
  return waitid(is_any ? P_ALL : P_PID, is_any ? 0 : static_cast<id_t>(child), &info, WEXITED | WNOHANG | WNOWAIT);
}

}  // namespace

bool has_child(pid_t child) {
  siginfo_t info{};
  return peek(child, info) == 0;
}

std::optional<ChildExit> peek_exit(pid_t child) {
  siginfo_t info{};
  while (peek(child, info) != 0 && errno == EINTR) {
  }
  if (info.si_pid == 0) return std::nullopt;
  if (info.si_code == CLD_EXITED) return ChildExit{.pid = info.si_pid, .wait_status = (info.si_status & 0xFF) << 8};
  return ChildExit{.pid = info.si_pid, .wait_status = info.si_status | (info.si_code == CLD_DUMPED ? 0x80 : 0)};
}

std::optional<int> await_child(pid_t child, Instant deadline, const Pause& pause) {
  if (!pause) block_signals({SIGCHLD});
  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    if (now() >= deadline || (pause && !pause(deadline))) return std::nullopt;
    if (!pause) take_signal({SIGCHLD}, deadline);
  }
  return status;
}

int wait_for_child(pid_t child) {
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  return status;
}

Result<bool> fork_helper(Parentage parentage) {
  const pid_t child = fork();
  if (child < 0) return os_error("fork");
  if (parentage == Parentage::child) return child == 0;
  if (child == 0) {
    const pid_t grandchild = fork();
    if (grandchild != 0) _exit(grandchild < 0 ? 1 : 0);
    return true;
  }
  // If SIGCHLD was inherited as ignored, the wait ends with no status, and the second fork is taken to have worked.
  if (wait_for_child(child) != 0) return failure(EAGAIN, "unable to fork a second time");
  return false;
}

void end_child(pid_t target) {
  constexpr Millis grace = 500ms;
  const pid_t child = std::abs(target);
  block_signals({SIGCHLD});
  kill(target, SIGTERM);
  // The child is not reaped yet, so that its group keeps its number.
  for (const Instant deadline = now() + grace; !peek_exit(child) && now() < deadline;) take_signal({SIGCHLD}, deadline);
  kill(target, SIGKILL);
  await_child(child, now() + grace);
}

bool EndingGroup::has_ended(Zombies zombies) {
  if (!group_exists(id_) || (zombies == Zombies::do_not_count && !group_is_alive(id_, std::min(killed_at_, now()))))
    return true;
  next_look_ = now() + std::clamp<Duration>((now() - since_) / 4, quickest_look, slowest_look);
  return false;
}

bool EndingGroup::await(Instant deadline) {
  // Most members are reaped within the first pause, which spares a listing of /proc.
  for (Zombies zombies = Zombies::count; !has_ended(zombies); zombies = Zombies::do_not_count) {
    if (now() >= deadline) return false;
    sleep_until(std::min(next_look_, deadline));
  }
  return true;
}

}  // namespace senary
