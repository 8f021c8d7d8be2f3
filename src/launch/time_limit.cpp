#include "senary/launch/time_limit.hpp"

#include <sys/prctl.h>

#include "senary/account/acting_as.hpp"
#include "senary/sys/processes.hpp"
#include "senary/sys/report.hpp"
#include "senary/sys/signals.hpp"
#include "senary/sys/spawn.hpp"

namespace senary::launch {
namespace {

constexpr Millis grace = 2s;
constexpr Millis kill_repeat = 50ms;

void signal_descendants(pid_t program, int signal) {
  // Without /proc, only the program itself can be reached.
  auto targets = descendants_among(list_processes().ignoring_error());
  if (targets.empty() && has_child(program)) targets.push_back({.pid = program, .name = ""});
  for (const ProcessInfo& process : targets) {
    for (const int number : {signal, SIGCONT}) best_effort(send_signal(process.pid, number));
  }
}

/// Returns whether no child is left by the deadline. As a subreaper, we then have no descendant either.
bool reap_all(Instant deadline) {
  for (;; take_signal({SIGCHLD}, deadline)) {
    while (const auto exit = peek_exit()) wait_for_child(exit->pid);
    if (!has_child() || now() >= deadline) return !has_child();
  }
}

}  // namespace

Result<int> run_with_time_limit(const Strings& command, const Environment& environment, Millis limit) {
  block_all_signals();
  prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0);
  const pid_t program = TRY(spawn({.arguments = command, .options = {.environment = &environment}}));
  const auto pause = [&](Instant until) {
    // A stop goes to the whole group, and so reaches the program by itself.
    if (const int signal = take_signal({}, until); signal == SIGUSR1 || signal == SIGUSR2)
      best_effort(send_signal(program, signal));
    for (auto exit = peek_exit(); exit && exit->pid != program; exit = peek_exit()) wait_for_child(exit->pid);
    return true;
  };
  if (const auto status = await_child(program, now() + limit, pause)) return shell_exit_code(*status);
  report::warning("timed out after {}; ending it, with all that it has started", format_duration(limit));
  signal_descendants(program, SIGTERM);
  const Instant give_up_at = now() + 2 * grace;
  for (Instant until = now() + grace; !reap_all(until) && now() < give_up_at; until = now() + kill_repeat)
    signal_descendants(program, SIGKILL);
  return timed_out_code;
}

}  // namespace senary::launch
