#include "senary/launch/timetable.hpp"

#include <algorithm>

namespace senary::launch {
namespace {

using std::chrono::days;
using std::chrono::floor;
using std::chrono::minutes;
/// What a local clock shows. The calendar treats it like UTC.
using LocalTime = Moment;

/// No zone is further from UTC.
constexpr auto widest_offset = 15h;

bool is_due_on(const Schedule& schedule, std::chrono::sys_days day) {
  const std::chrono::year_month_day date(day);
  const bool by_day = schedule.days[static_cast<unsigned>(date.day())];
  const bool by_weekday = schedule.weekdays[std::chrono::weekday(day).c_encoding()];
  return schedule.months[static_cast<unsigned>(date.month())] &&
         (schedule.takes_either_day ? by_day || by_weekday : by_day && by_weekday);
}

LocalTime next_local_minute(const Schedule& schedule, LocalTime after) {
  for (LocalTime time = floor<minutes>(after) + 1min;;) {
    const auto day = floor<days>(time);
    const auto minute = static_cast<size_t>(floor<minutes>(time - day).count());
    if (!is_due_on(schedule, day)) {
      time = day + days(1);
    } else if (!schedule.hours[minute / 60]) {
      time = floor<std::chrono::hours>(time) + 1h;
    } else if (!schedule.minutes[minute % 60]) {
      time += 1min;
    } else {
      return time;
    }
  }
}

/// The first moment at which the local clock shows `time` or later.
Moment first_reaching(LocalTime time, const TimeZone& zone) {
  Seconds least = Seconds::max();
  Seconds most = Seconds::min();
  Moment exact = Moment::max();
  for (Moment nearby = time - widest_offset; nearby <= time + widest_offset; nearby += 3h) {
    const Seconds offset = zone(nearby);
    if ((offset < least || offset > most) && zone(time - offset) == offset) exact = std::min(exact, time - offset);
    least = std::min(least, offset);
    most = std::max(most, offset);
  }
  if (exact != Moment::max()) return exact;
  // The clock leaps over that time, at some moment between these two.
  Moment before = time - most;
  Moment after = time - least;
  while (after - before > 1s) {
    const Moment middle = before + (after - before) / 2;
    (middle + zone(middle) < time ? before : after) = middle;
  }
  return after;
}

/// The first moment in (`from`, `until`] at which the zone's offset differs from that at `from`.
std::optional<Moment> next_change(const TimeZone& zone, Moment from, Moment until) {
  const Seconds offset = zone(from);
  while (from < until) {
    Moment changed = std::min(from + 12h, until);
    if (zone(changed) == offset) {
      from = changed;
      continue;
    }
    while (changed - from > 1s) {
      const Moment middle = from + (changed - from) / 2;
      (zone(middle) == offset ? from : changed) = middle;
    }
    return changed;
  }
  return std::nullopt;
}

/// Nothing if the clock shows none of the schedule's minutes for years, as when daylight saving always skips them.
std::optional<Moment> next_shown(const Schedule& schedule, const TimeZone& zone, Moment after) {
  for (Moment from = after + 1s; from < after + std::chrono::years(9);) {
    const Moment due = next_local_minute(schedule, from + zone(from) - 1s) - zone(from);
    const auto change = next_change(zone, from, due);
    if (!change) return due;
    from = *change;
  }
  return std::nullopt;
}

}  // namespace

std::string format_local_time(Moment moment, const TimeZone& zone, bool with_seconds) {
  const LocalTime time = moment + zone(moment);
  const std::chrono::year_month_day date(floor<days>(time));
  const int64_t seconds = (time - floor<days>(time)).count();
  return text("{:04}-{:02}-{:02} {:02}:{:02}{}", static_cast<int>(date.year()), static_cast<unsigned>(date.month()),
              static_cast<unsigned>(date.day()), seconds / 3600, seconds / 60 % 60,
              with_seconds ? text(":{:02}", seconds % 60) : "");
}

Moment next_moment(const Schedule& schedule, const TimeZone& zone, Moment after) {
  if (schedule.interval != 0s) return after + schedule.interval;
  if (const auto shown = schedule.is_wildcard ? next_shown(schedule, zone, after) : std::nullopt) return *shown;
  for (LocalTime time = after + zone(after);;) {
    time = next_local_minute(schedule, time);
    if (const Moment moment = first_reaching(time, zone); moment > after) return moment;
  }
}

Timetable::Timetable(const Schedule& schedule, TimeZone zone, ClockReading start)
    : schedule_(schedule),
      zone_(std::move(zone)),
      due_since_boot_(start.since_boot + schedule.interval),
      latest_(start.wall) {
  advance(start);
}

bool Timetable::advance(ClockReading now) {
  if (schedule_.interval != 0s) {
    const Duration lateness = now.since_boot - due_since_boot_;
    if (lateness >= 0s) due_since_boot_ += (lateness / schedule_.interval + 1) * schedule_.interval;
    due_ = now.wall + (due_since_boot_ - now.since_boot);
    return lateness >= 0s && lateness % schedule_.interval <= tolerance;
  }
  if (now.wall < latest_ - largest_correction) latest_ = now.wall;
  const Moment first_not_missed =
      next_moment(schedule_, zone_, floor<Seconds>(std::max(latest_, now.wall - tolerance)));
  latest_ = std::max(latest_, now.wall);
  due_ = next_moment(schedule_, zone_, floor<Seconds>(latest_));
  return first_not_missed <= now.wall;
}

}  // namespace senary::launch
