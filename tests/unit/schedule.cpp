// Schedules, on a fake clock and in made-up time zones.
#include <set>

#include "senary/launch/timetable.hpp"
#include "support/test.hpp"

namespace senary::test {
namespace {

using namespace launch;
using std::chrono::minutes;

Moment at(int year, unsigned month, unsigned day, Seconds time = 0s) {
  return std::chrono::sys_days(std::chrono::year(year) / std::chrono::month(month) / std::chrono::day(day)) + time;
}

const TimeZone utc = [](Moment) { return 0s; };

TimeZone zone_with(Seconds usual, Moment from, Moment until, Seconds shift) {
  return [=](Moment moment) { return usual + (moment >= from && moment < until ? shift : 0s); };
}

std::string coming(const char* spec, Moment moment, int count, const TimeZone& zone = utc) {
  const Schedule schedule = must(parse_schedule(spec));
  Strings times;
  for (; count > 0; --count) times.push_back(format_local_time(moment = next_moment(schedule, zone, moment), zone));
  return join(times, ", ");
}

std::string random_field(std::mt19937& random, unsigned least, unsigned most) {
  const unsigned first = least + random() % (most - least + 1);
  const unsigned last = first + random() % (most - first + 1);
  const Strings forms{"*", "*", text("*/{}", 1 + random() % 5), text("{},{}", first, last),
                      text("{}-{}/2", first, last)};
  return forms[random() % forms.size()];
}

/// The definition itself, for the local minute that `local` counts from the epoch.
bool names(const Schedule& schedule, Moment local) {
  const time_t seconds = local.time_since_epoch().count();
  tm parts{};
  gmtime_r(&seconds, &parts);
  const auto has = [](const std::bitset<60>& values, int value) { return values[static_cast<size_t>(value)]; };
  const bool by_day = has(schedule.days, parts.tm_mday);
  const bool by_weekday = has(schedule.weekdays, parts.tm_wday);
  return has(schedule.minutes, parts.tm_min) && has(schedule.hours, parts.tm_hour) &&
         has(schedule.months, parts.tm_mon + 1) &&
         (schedule.takes_either_day ? by_day || by_weekday : by_day && by_weekday);
}

}  // namespace

TEST_CASE("a schedule means what it means to cron", "[schedule]") {
  const Moment friday = at(2027, 1, 1, 12h);
  CHECK(coming("0 3 * * *", friday, 2) == "2027-01-02 03:00, 2027-01-03 03:00");
  CHECK(coming(" 5/20\t12 * JAN Friday ", friday, 4) ==
        "2027-01-01 12:05, 2027-01-01 12:25, 2027-01-01 12:45, 2027-01-08 12:05");
  CHECK(coming("0 0 * * sat-sun", friday, 3) == "2027-01-02 00:00, 2027-01-03 00:00, 2027-01-09 00:00");
  CHECK(coming("0 0 5 * 7", friday, 3) == "2027-01-03 00:00, 2027-01-05 00:00, 2027-01-10 00:00");
  CHECK(coming("0 0 */2 * mon", friday, 2) == "2027-01-11 00:00, 2027-01-25 00:00");
  CHECK(coming("0 0 29 feb *", at(2096, 3, 1), 1) == "2104-02-29 00:00");
  CHECK(coming("@weekly", friday, 1) == "2027-01-03 00:00");
  CHECK(coming("@monthly", friday, 1) == "2027-02-01 00:00");
  CHECK(coming("every 1h 30m", friday, 2) == "2027-01-01 13:30, 2027-01-01 15:00");
  CHECK(coming("@every 2 days", friday, 1) == "2027-01-03 12:00");
}

TEST_CASE("a schedule that is wrong or never comes is refused with its cause", "[schedule]") {
  const std::map<std::string, std::string> causes{{"61 * * * *", "the minute must be from 0 to 59, not '61'"},
                                                  {"0 0 0 * *", "the day must be from 1 to 31"},
                                                  {"0 0 * smarch *", "or a name"},
                                                  {"1,,2 * * * *", "not ''"},
                                                  {"*/0 * * * *", "a step of the minute"},
                                                  {"*/90 * * * *", "every 90m"},
                                                  {"0 22-2 * * *", "runs backwards"},
                                                  {"0 0 30 2 *", "never comes"},
                                                  {"0 0 31 apr,jun */2", "never comes"},
                                                  {"0 0 * * * *", "five fields"},
                                                  {"", "five fields"},
                                                  {"@reboot", "--once"},
                                                  {"every 90", "an interval is"},
                                                  {"every 1M", "months or minutes"},
                                                  {"every 0s", "an interval is"},
                                                  {"every 1500ms", "an interval is"},
                                                  {"every 4294967295d", "an interval is"}};
  for (const auto& [spec, cause] : causes) CHECK_THAT(parse_schedule(spec).error().message, Contains(cause));
}

TEST_CASE("a job runs once in an hour that is skipped or repeated", "[schedule]") {
  const TimeZone berlin = zone_with(1h, at(2027, 3, 28, 1h), at(2027, 10, 31, 1h), 1h);
  CHECK(coming("15,45 2 * * *", at(2027, 3, 27, 12h), 2, berlin) == "2027-03-28 03:00, 2027-03-29 02:15");
  CHECK(coming("30 2 * * *", at(2027, 10, 30, 12h), 2, berlin) == "2027-10-31 02:30, 2027-11-01 02:30");
  // It is 02:10 for the second time.
  CHECK(coming("30 2 * * *", at(2027, 10, 31, 1h + 10min), 1, berlin) == "2027-11-01 02:30");
}

TEST_CASE("a wildcard goes on through an hour that is repeated", "[schedule]") {
  const TimeZone berlin = zone_with(1h, at(2027, 3, 28, 1h), at(2027, 10, 31, 1h), 1h);
  CHECK(coming("@hourly", at(2027, 10, 30, 23h), 3, berlin) == "2027-10-31 02:00, 2027-10-31 02:00, 2027-10-31 03:00");
  CHECK(coming("*/30 2 * * *", at(2027, 10, 31, 30min), 2, berlin) == "2027-10-31 02:00, 2027-10-31 02:30");
  CHECK(coming("30 * * * *", at(2027, 3, 28), 2, berlin) == "2027-03-28 01:30, 2027-03-28 03:30");
}

TEST_CASE("TZ names an installed zone or a whole rule, and nothing else passes for UTC", "[schedule]") {
  const ZoneFiles files{
      .root = "", .head = [](const std::string& path) { return path == "/usr/share/zoneinfo/EST5EDT" ? "TZif" : ""; }};
  const std::map<std::string, std::string> rows{{"EST5EDT", ":/usr/share/zoneinfo/EST5EDT"},
                                                {":EST5EDT\r", ":/usr/share/zoneinfo/EST5EDT"},
                                                {"CET-1CEST,M3.5.0,M10.5.0/3", "CET-1CEST,M3.5.0,M10.5.0/3"},
                                                {"<+0530>-5:30", "<+0530>-5:30"},
                                                {"Etc/UTC", "UTC0"},
                                                {"CET-1CEST", "when daylight saving begins"},
                                                {"+02:00", "bare offset"},
                                                {"UTC+0200", "install tzdata"},
                                                {"Etc/GMT+2", "install tzdata"},
                                                {"Europe/Berlin", "install tzdata"}};
  for (const auto& [tz, expected] : rows) {
    const auto resolved = resolve_zone(tz, files);
    CHECK_THAT(resolved ? *resolved : resolved.error().message, Contains(expected));
    CHECK(bool(resolved) == (expected.find(' ') == std::string::npos));
  }
}

TEST_CASE("the coming times are those that a clock which is read every minute would find", "[schedule]") {
  std::mt19937 random(1);
  for (int round = 0; round < 150; ++round) {
    const std::string spec = join({random_field(random, 0, 59), random_field(random, 0, 23),
                                   random_field(random, 1, 31), "*", random_field(random, 0, 7)},
                                  " ");
    const Schedule schedule = must(parse_schedule(spec));
    const Moment start = at(2027, 1, 1) + minutes(random() % 1'000'000);
    const Moment change = start + minutes(1 + random() % 1440);
    const std::array<Seconds, 4> shifts{30min, 1h, -1h, 2h};
    const TimeZone zone =
        zone_with(minutes(15 * (static_cast<int>(random() % 96) - 48)), change, change + 20h, shifts[random() % 4]);
    CAPTURE(round, spec);
    Moment expected = next_moment(schedule, zone, start);
    Moment latest = start + zone(start);
    for (Moment moment = start + 1min; moment < start + 48h; moment += 1min) {
      bool is_due = false;
      while (latest < moment + zone(moment)) is_due = names(schedule, latest += 1min) || is_due;
      if (schedule.is_wildcard) is_due = names(schedule, moment + zone(moment));
      if (is_due != (moment == expected)) FAIL("they disagree at " << format_local_time(moment, zone));
      if (is_due) expected = next_moment(schedule, zone, moment);
    }
  }
}

TEST_CASE("clock jumps and suspension neither repeat a run, nor make one up, nor lose a later one", "[schedule]") {
  std::mt19937 random(2);
  const bool is_interval = GENERATE(false, true);
  const Schedule schedule = must(parse_schedule(is_interval ? "every 10m" : "*/10 * * * *"));
  for (int round = 0; round < 100; ++round) {
    ClockReading now{.wall = at(2027, 1, 1, Seconds(random() % 600)), .since_boot = 0s};
    Timetable timetable(schedule, utc, now);
    std::set<int64_t> done;
    WallTime latest = now.wall;
    for (int step = 0; step < 60; ++step) {
      const Duration wait = timetable.due() - now.wall;
      CAPTURE(is_interval, round, step);
      REQUIRE(wait > 0s);
      REQUIRE(wait <= 10min + (is_interval ? 0s : latest - now.wall));
      const auto event = random() % 6;
      const bool is_punctual = event > 2;
      // It sleeps until it is due, or the machine is suspended, or the clock is set.
      const Duration slept = is_punctual ? wait + Millis(random() % 50) : event == 0 ? Seconds(random() % 9000) : 0s;
      now.since_boot += slept;
      now.wall += slept + (event == 1 ? Seconds(random() % 9000) : 0s) - (event == 2 ? Seconds(random() % 6000) : 0s);
      if (now.wall < latest - Timetable::largest_correction) {
        latest = now.wall;
        if (!is_interval) done.clear();
      }
      latest = std::max(latest, now.wall);
      const bool runs = timetable.advance(now);
      if (is_punctual) REQUIRE(runs);
      if (!runs) continue;
      const Duration time = is_interval ? now.since_boot : now.wall.time_since_epoch();
      REQUIRE(time % 10min <= Timetable::tolerance);
      REQUIRE(done.insert(time / 10min).second);
    }
  }
}

}  // namespace senary::test
