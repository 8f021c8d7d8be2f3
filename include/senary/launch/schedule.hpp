#pragma once

#include <bitset>

#include "senary/sys/clock.hpp"
#include "senary/sys/strings.hpp"

namespace senary::launch {

using Seconds = std::chrono::seconds;

/// When a job is due: at an interval, or in the local minutes that cron's five fields name.
struct Schedule {
  /// 0 unless it is an interval.
  Seconds interval{};
  std::bitset<60> minutes = {};
  std::bitset<60> hours = {};
  std::bitset<60> days = {};
  std::bitset<60> months = {};
  /// Sunday is 0.
  std::bitset<60> weekdays = {};
  /// As in cron, one of the two is enough if both the day and the weekday are restricted.
  bool takes_either_day = false;
  /// The minute or the hour starts with `*`, so it names no fixed time of day.
  bool is_wildcard = false;
};

/// A schedule that never comes is an error too.
Result<Schedule> parse_schedule(std::string_view written);

}  // namespace senary::launch
