#include "senary/launch/schedule.hpp"

#include <algorithm>
#include <array>

namespace senary::launch {
namespace {

constexpr unsigned last_sunday = 7;

struct Field {
  const char* name;
  unsigned least;
  unsigned most;
  std::bitset<60> Schedule::*values;
  /// What the values are called, from `least` on. The first three letters will do.
  const char* names = "";
};

constexpr std::array<Field, 5> fields{{
    {"minute", 0, 59, &Schedule::minutes},
    {"hour", 0, 23, &Schedule::hours},
    {"day", 1, 31, &Schedule::days},
    {"month", 1, 12, &Schedule::months,
     "january february march april may june july august september october november december"},
    {"weekday", 0, last_sunday, &Schedule::weekdays, "sunday monday tuesday wednesday thursday friday saturday"},
}};

constexpr std::array<std::pair<std::string_view, std::string_view>, 7> shorthands{{{"@hourly", "0 * * * *"},
                                                                                   {"@daily", "0 0 * * *"},
                                                                                   {"@midnight", "0 0 * * *"},
                                                                                   {"@weekly", "0 0 * * 0"},
                                                                                   {"@monthly", "0 0 1 * *"},
                                                                                   {"@yearly", "0 0 1 1 *"},
                                                                                   {"@annually", "0 0 1 1 *"}}};

Result<unsigned> parse_value(std::string_view word, const Field& field) {
  if (const auto number = parse_unsigned(word, field.most); number && *number >= field.least)
    return static_cast<unsigned>(*number);
  unsigned value = field.least;
  for (const auto& name : split(field.names)) {
    if (word.size() >= 3 && name.starts_with(word)) return value;
    ++value;
  }
  return failure(EINVAL, "the {} must be from {} to {}{}, not {}", field.name, field.least, field.most,
                 *field.names != 0 ? " or a name" : "", quote(word));
}

/// One item of a list: `*`, `A` or `A-B`, each with or without `/STEP`.
Result<> add_item(std::string_view item, const Field& field, Schedule& schedule) {
  const size_t slash = item.find('/');
  const bool has_step = slash != std::string_view::npos;
  const unsigned span = field.most - field.least + 1;
  const uint64_t step = has_step ? parse_unsigned(item.substr(slash + 1), span).value_or(0) : 1;
  if (step == 0)
    return failure(EINVAL, "a step of the {} must be from 1 to {}; `every 90m` has no such limit", field.name, span);
  const std::string_view range = item.substr(0, slash);
  const size_t dash = range.find('-');
  const unsigned first = range == "*" ? field.least : TRY(parse_value(range.substr(0, dash), field));
  unsigned last = range == "*" || has_step ? field.most : first;
  if (dash != std::string_view::npos) last = TRY(parse_value(range.substr(dash + 1), field));
  const bool is_weekday = field.values == &Schedule::weekdays;
  if (is_weekday && first > last && last == 0) last = last_sunday;
  if (first > last) return failure(EINVAL, "the range {} runs backwards; write it as two", quote(range));
  for (size_t value = first; value <= last; value += static_cast<size_t>(step))
    (schedule.*field.values)[is_weekday ? value % last_sunday : value] = true;
  return {};
}

/// Sooner or later every date falls on every weekday, so only the days of the months can rule a schedule out.
bool ever_comes(const Schedule& schedule) {
  constexpr std::array<size_t, 12> lengths{31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
  for (size_t month = 1; month <= lengths.size(); ++month) {
    for (size_t day = 1; day <= lengths[month - 1]; ++day) {
      if (schedule.months[month] && (schedule.days[day] || schedule.takes_either_day)) return true;
    }
  }
  return false;
}

Result<Schedule> parse_fields(const Strings& words) {
  if (words.size() != fields.size()) {
    return failure(EINVAL, "use five fields in quotes, such as '0 3 * * *', or @daily and its kin, or 'every 90s'");
  }
  Schedule schedule{.takes_either_day = !words[2].starts_with('*') && !words[4].starts_with('*'),
                    .is_wildcard = words[0].starts_with('*') || words[1].starts_with('*')};
  for (size_t index = 0; index < fields.size(); ++index) {
    const std::string_view list = words[index];
    for (size_t start = 0, end = 0; start <= list.size(); start = end + 1) {
      end = std::min(list.find(',', start), list.size());
      TRY(add_item(list.substr(start, end - start), fields[index], schedule));
    }
  }
  if (!ever_comes(schedule)) return failure(EINVAL, "it never comes, since none of its months has such a day");
  return schedule;
}

Result<Schedule> read_schedule(std::string_view written) {
  const std::string lower = lowercase(written);
  const Strings words = split(lower);
  const std::string first = words.empty() ? "" : words[0];
  if (first == "every" || first == "@every") {
    for (const auto& unit : split(written, "0123456789. \t\r\n")) {
      if (unit == "M") return failure(EINVAL, "M may mean months or minutes; write m for minutes, or use @monthly");
    }
    const auto interval = parse_duration(trim(lower).substr(first.size()));
    if (!interval || *interval < 1s || *interval % 1s != 0ms)
      return failure(EINVAL, "an interval is whole seconds from 1s to 366d, such as 90s, 15m or 1h30m");
    return Schedule{.interval = std::chrono::floor<Seconds>(*interval)};
  }
  if (first == "@reboot") return failure(EINVAL, "what runs once at the boot is a oneshot; see senary add --once");
  for (const auto& [name, meaning] : shorthands) {
    if (words.size() == 1 && first == name) return parse_fields(split(meaning));
  }
  return parse_fields(words);
}

}  // namespace

Result<Schedule> parse_schedule(std::string_view written) {
  auto schedule = read_schedule(written);
  if (!schedule) return within("invalid schedule " + quote(written), schedule.error());
  return schedule;
}

}  // namespace senary::launch
