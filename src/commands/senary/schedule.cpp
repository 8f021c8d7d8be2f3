#include "senary/commands/catalog.hpp"
#include "senary/launch/scheduler.hpp"
#include "senary/launch/timetable.hpp"
#include "senary/sys/signals.hpp"

namespace senary::commands {
namespace {

constexpr unsigned most_listed = 100'000;

constexpr auto options = std::to_array<Option>({
    {0, "next", "N", "Run nothing, and print the next N times"},
    {0, "stop-signal", "SIGNAL", "Send this to a running job at a stop (default: the signal that came)"},
});

Result<> print_times(const launch::Schedule& schedule, unsigned count) {
  const launch::TimeZone zone = TRY(launch::time_zone_of(Environment::current().get("TZ")));
  constexpr launch::Moment end_of_calendar = std::chrono::sys_days(std::chrono::year(10000) / 1 / 1);
  std::string lines;
  auto moment = std::chrono::floor<launch::Seconds>(wall_now());
  for (; count > 0 && (moment = next_moment(schedule, zone, moment)) < end_of_calendar; --count)
    lines += launch::format_local_time(moment, zone) + '\n';
  return print(lines);
}

Result<int> run(const Invocation& call) {
  const auto schedule = launch::parse_schedule(call.operands[0]);
  if (!schedule) return usage_error("{}", schedule.error().message);
  if (call.has("next")) {
    const unsigned count = TRY(call.number("next", 0));
    if (count > most_listed) return usage_error("--next is limited to {}", most_listed);
    TRY(print_times(*schedule, count));
    return 0;
  }
  if (call.operands.size() < 2) return usage_error("give a program to run, or --next N");
  const auto name = call.value("stop-signal");
  const auto stop_signal = name ? parse_signal(*name) : std::nullopt;
  if (name && !stop_signal) return usage_error("unknown signal {}", quote(*name));
  TRY(run_on_schedule(*schedule, Environment::current().get("TZ"),
                      {.request = {.arguments = call.operands_from(1)}, .stop_signal = stop_signal}));
  return 0;
}

}  // namespace

constinit const Command senary_schedule{
    .name = "senary schedule",
    .group = "In run scripts",
    .summary = "Stay up, and run a program whenever it is due",
    .operands = "SPEC -- PROGRAM [ARGUMENT]...",
    .least_operands = 1,
    .most_operands = unlimited,
    .completes = Completes::files,
    .options = options,
    .details =
        "SPEC is cron's five fields in TZ, such as '30 3 * * mon-fri'; @hourly, @daily, @weekly, @monthly or\n"
        "@yearly; or an interval, such as 'every 90s'. Runs never overlap, and missed ones are not made up.\n"
        "SIGTERM, SIGINT and SIGQUIT go on to a running job, which is awaited.",
    .run = run,
};

}  // namespace senary::commands
