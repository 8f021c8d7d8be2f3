#include <poll.h>
#include <unistd.h>

#include <ctime>

#include "senary/commands/catalog.hpp"
#include "senary/commands/helper_process.hpp"
#include "senary/commands/stop_request.hpp"
#include "senary/sys/files.hpp"

namespace senary::commands {
namespace {

constexpr auto options = std::to_array<Option>({
    {'c', "cancel", nullptr, "Cancel the shutdown that is scheduled; TIME is left out"},
    {'k', "warn-only", nullptr, "Stop nothing"},
    {'i', "interactive", nullptr, "Ask for the host name first, and exit 1 if the answer is wrong"},
    {'a', "access-control", nullptr, "Exit 1 if /etc/shutdown.allow exists, since a container has no logins"},
    {'h', "halt", nullptr, "Stop the container (the default)"},
    {'p', "poweroff", nullptr, "Likewise"},
    {'r', "reboot", nullptr, "Likewise"},
    {'H', "then-halt", nullptr, "Accepted with -h, with no effect"},
    {'P', "then-poweroff", nullptr, "Likewise"},
    {'f', "skip-fsck", nullptr, "Accepted, with no effect"},
    {'F', "force-fsck", nullptr, "Likewise"},
    {'t', "grace-time", "SECONDS", "Likewise; S6_KILL_GRACETIME decides"},
});

/// A scheduled shutdown is a process that waits on this FIFO, and a byte written to it cancels the shutdown.
constexpr const char* timer_fifo = "s6/shutdown-timer";
constexpr uint64_t most_minutes = 1'000'000;

/// The time until the local clock next shows `hour` and `minute`.
std::chrono::seconds delay_until(int hour, int minute) {
  const time_t current = time(nullptr);
  for (int days = 0;; ++days) {
    tm local{};
    localtime_r(&current, &local);
    local.tm_mday += days;
    local.tm_hour = hour;
    local.tm_min = minute;
    local.tm_sec = 0;
    local.tm_isdst = -1;
    if (const time_t then = mktime(&local); then >= current || days > 0) return std::chrono::seconds(then - current);
  }
}

Result<std::chrono::seconds> parse_delay(std::string_view when) {
  if (when == "now") return 0s;
  if (const auto minutes = parse_unsigned(when.substr(when.starts_with('+') ? 1 : 0), most_minutes)) {
    return std::chrono::seconds(*minutes * 60);
  }
  if (const size_t colon = when.find(':'); colon <= 2 && when.size() == colon + 3) {
    const auto hour = parse_unsigned(when.substr(0, colon), 23);
    const auto minute = parse_unsigned(when.substr(colon + 1), 59);
    if (hour && minute) return delay_until(static_cast<int>(*hour), static_cast<int>(*minute));
  }
  return usage_error("invalid time {}: expected now, HH:MM, or +MINUTES up to {}", quote(when), most_minutes);
}

Result<> cancel() {
  const std::string path = run_path(timer_fifo);
  const auto timer = open_fifo(cwd, path, O_RDWR);
  if (timer.failed_with(ENOENT)) return {};
  if (!timer) return timer.error();
  TRY(write_all(*timer, "c", path));
  return remove_file(cwd, path);
}

Result<> schedule(Instant when) {
  const std::string path = run_path(timer_fifo);
  if (mkfifo(path.c_str(), 0600) != 0) return os_error("make {}", path);
  const Fd timer = TRY(open_fifo(cwd, path, O_RDWR));
  const Fd null = TRY(open_at(cwd, "/dev/null", O_RDWR));
  if (!TRY(fork_helper(Parentage::orphan))) return {};
  // The timer must not keep the caller's terminal or pipes open.
  setsid();
  for (const int standard : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) dup2(null.get(), standard);
  return wait_for(timer, POLLIN, when) == 0 ? request_stop() : Result<>();
}

Result<int> run(const Invocation& call) {
  const char action = call.last_of("hprk", '\0');
  if (call.last_of("HP", '\0') != '\0' && action != 'h') return usage_error("-H and -P need -h");
  TRY(call.number("grace-time", 0));
  TRY(fill_standard_descriptors());
  TRY(check_right_to_stop());
  if (call.has("access-control") && exists(cwd, "/etc/shutdown.allow")) {
    return fail(1, failure(EPERM, "no user of /etc/shutdown.allow is logged in"));
  }
  const auto confirmed = call.has("interactive") ? confirm_host_name() : Result<>();
  if (confirmed.failed_with(ECANCELED)) return fail(1, confirmed.error());
  TRY(confirmed);
  if (call.has("cancel")) {
    TRY(cancel());
    return 0;
  }
  if (call.operands.empty()) return usage_error("a time is needed, such as now");
  const auto delay = TRY(parse_delay(call.operands[0]));
  if (action == 'k') return 0;
  if (delay > 0s) TRY(cancel());
  TRY(delay > 0s ? schedule(now() + delay) : request_stop());
  return 0;
}

}  // namespace

constinit const Command shutdown{
    .name = "shutdown",
    .summary = "Start the container's shutdown, now or later",
    .operands = "TIME [MESSAGE]",
    .most_operands = unlimited,
    .options = options,
    .details =
        "It is /run/s6/basedir/bin/shutdown. TIME is now, +MINUTES or HH:MM in local time, and replaces\n"
        "a time given before. MESSAGE is ignored. The container exits as after halt.",
    .run = run,
};

}  // namespace senary::commands
