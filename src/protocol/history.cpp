#include "senary/protocol/history.hpp"

#include "senary/sys/strings.hpp"

namespace senary {
namespace {

/// In milliseconds, the most that a Duration holds. 32 bits would end at 49 days.
constexpr auto longest_uptime = static_cast<uint64_t>(std::chrono::floor<Millis>(Duration::max()).count());

}  // namespace

std::string pack_history(const History& history) {
  return text(
      "restarts={}\ncrashes={}\nlast-uptime={}\nrestart-at={}\ngave-up={}\nproblem={}\ncannot-start={:d}\n"
      "skipped={:d}\nonce={:d}\nrestart-pending={:d}\nfailed-checks={}\ncheck-problem={}\nlast-pid={}\n"
      "awaits-group={:d}\nawaits-health={:d}\nended-well={:d}\n",
      history.restarts, history.crashes, history.last_uptime.count(), stamp_label(history.restart_at),
      printable(history.gave_up), printable(history.problem), history.cannot_start, history.skipped, history.once,
      history.restart_pending, history.failed_checks, printable(history.check_problem), history.last_pid,
      history.awaits_group, history.awaits_health, history.has_ended_well);
}

History unpack_history(std::string_view content) {
  History history;
  for (const auto& line : split(content, "\n")) {
    const size_t equals = line.find('=');
    const std::string key = line.substr(0, equals);
    const std::string value = line.substr(equals + 1);
    const auto number = static_cast<unsigned>(parse_unsigned(value).value_or(0));
    if (key == "restarts") history.restarts = number;
    if (key == "crashes") history.crashes = number;
    if (key == "last-uptime") history.last_uptime = Millis(parse_unsigned(value, longest_uptime).value_or(0));
    if (key == "restart-at") history.restart_at = parse_stamp_label(value).value_or(WallTime());
    if (key == "gave-up") history.gave_up = printable(value);
    if (key == "problem") history.problem = printable(value);
    if (key == "cannot-start") history.cannot_start = number != 0;
    if (key == "skipped") history.skipped = number != 0;
    if (key == "once") history.once = number != 0;
    if (key == "restart-pending") history.restart_pending = number != 0;
    if (key == "failed-checks") history.failed_checks = number;
    if (key == "check-problem") history.check_problem = printable(value);
    if (key == "awaits-group") history.awaits_group = number != 0;
    if (key == "awaits-health") history.awaits_health = number != 0;
    if (key == "ended-well") history.has_ended_well = number != 0;
    if (key == "last-pid") history.last_pid = static_cast<pid_t>(parse_unsigned(value, INT32_MAX).value_or(0));
  }
  return history;
}

}  // namespace senary
