#include "senary/supervisor/restart_policy.hpp"

#include <sys/wait.h>

#include <algorithm>
#include <csignal>

namespace senary::machine {
namespace {

constexpr Millis delay_after_failed_spawn = 60s;
constexpr Millis usual_signal_grace = 5s;
constexpr Millis default_restart_grace = 60s;
constexpr Millis grace_after_crash = 5s;

/// Returns nothing once `limit` is reached.
std::optional<Duration> delay_after_crash(unsigned earlier, std::optional<unsigned> limit, Duration usual,
                                          const Settings& settings) {
  if (limit && earlier >= *limit) return std::nullopt;
  const auto backoff = settings.backoff();
  return backoff ? std::min(backoff->least * (int64_t{1} << std::min(earlier, 30U)), backoff->most) : usual;
}

}  // namespace

bool is_permanent_failure(int run_status, int finish_status, Cause cause, const Settings& settings) {
  if (!WIFEXITED(finish_status) || WEXITSTATUS(finish_status) != permanent_failure_code) return false;
  return run_status != 0 || cause == Cause::none || !settings.has("flag-restart-if-signalled");
}

bool is_restart_request(int wait_status, const Settings& settings) {
  return WIFEXITED(wait_status) && settings.number("restart-code") == static_cast<unsigned>(WEXITSTATUS(wait_status));
}

Verdict judge_exit(const Exit& exit, const Settings& settings) {
  const Duration usual = std::max<Duration>(restart_delay - exit.since_ready, 0ms);
  Verdict verdict;
  if (exit.cause == Cause::signal || exit.cause == Cause::stop) {
    if (exit.is_permanent) return verdict;
    const auto backoff = settings.backoff();
    // A logger on demand goes back to waiting for input, which needs no delay.
    verdict.delay = settings.has("flag-on-demand") ? 0ms : std::min<Duration>(usual, backoff ? backoff->least : usual);
    return verdict;
  }
  const auto limit = settings.number("restart-limit");
  verdict.is_crash = !exit.is_permanent;
  if (verdict.is_crash) verdict.delay = delay_after_crash(exit.crashes, limit, usual, settings);
  // A health check exists to restart its service, so that gets one chance to help.
  const bool may_recover = limit || (exit.cause == Cause::health_check && exit.crashes == 0);
  verdict.stops_container = (!verdict.delay || !may_recover) && settings.has("flag-critical");
  if (verdict.stops_container) verdict.delay.reset();
  return verdict;
}

Verdict judge_failed_spawn(unsigned crashes, const Settings& settings) {
  const auto limit = settings.number("restart-limit");
  const auto delay = delay_after_crash(crashes, limit, limit ? restart_delay : delay_after_failed_spawn, settings);
  const bool stops_container = (!delay || !limit) && settings.has("flag-critical");
  return {.delay = stops_container ? std::nullopt : delay, .is_crash = true, .stops_container = stops_container};
}

Millis signal_grace(char letter, const Settings& settings) {
  // A program that does not reload dies of the signal, and someone has asked for that.
  if (letter == 'l') return usual_signal_grace;
  const bool is_signal = std::string_view("ktiqbK").find(letter) != std::string_view::npos;
  if (is_signal && !settings.has("flag-restart-if-signalled")) return usual_signal_grace;
  if (!is_signal && letter != 'r' && letter != 'u') return 0ms;
  const Millis timeout = settings.duration("timeout-kill");
  return timeout == 0ms ? default_restart_grace : std::max(timeout, usual_signal_grace);
}

Millis leftovers_grace(Cause cause, int wait_status, const Settings& settings) {
  if (const Millis timeout = settings.duration("timeout-kill"); timeout != 0ms) return timeout;
  const bool was_killed = WIFSIGNALED(wait_status) && WTERMSIG(wait_status) == SIGKILL;
  if (was_killed || cause == Cause::none || cause == Cause::health_check) return grace_after_crash;
  return cause == Cause::signal ? default_restart_grace : 0ms;
}

}  // namespace senary::machine
