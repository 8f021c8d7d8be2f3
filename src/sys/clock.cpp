#include "senary/sys/clock.hpp"

#include <poll.h>

#include <algorithm>
#include <climits>

#include "senary/sys/strings.hpp"

namespace senary {
namespace {

constexpr Millis longest_duration = 366 * 24h;

constexpr std::array<std::pair<std::string_view, Millis>, 5> units{{{" ms ", 1ms},
                                                                    {" s sec secs second seconds ", 1s},
                                                                    {" m min mins minute minutes ", 1min},
                                                                    {" h hour hours ", 1h},
                                                                    {" d day days ", 24h}}};

std::optional<Millis> times(std::string_view number, Millis unit) {
  const auto count = unit == 1ms ? parse_unsigned(number) : parse_thousandths(number);
  return count ? std::optional(static_cast<int64_t>(*count) * (unit == 1ms ? unit : unit / 1000)) : std::nullopt;
}

}  // namespace

Instant now() { return std::chrono::steady_clock::now(); }

WallTime wall_now() { return std::chrono::system_clock::now(); }

Duration since_boot() {
  timespec time{};
  clock_gettime(CLOCK_BOOTTIME, &time);
  return std::chrono::seconds(time.tv_sec) + Duration(time.tv_nsec);
}

int poll_timeout(Instant deadline) {
  if (deadline == never) return -1;
  return static_cast<int>(std::clamp<int64_t>(std::chrono::ceil<Millis>(deadline - now()).count(), 0, INT_MAX));
}

void sleep_until(Instant deadline) {
  while (now() < deadline) poll(nullptr, 0, poll_timeout(deadline));
}

int64_t whole_seconds(Duration duration) { return std::chrono::floor<std::chrono::seconds>(duration).count(); }

std::optional<Millis> parse_duration(std::string_view written, std::optional<Millis> bare_unit) {
  std::string_view rest = trim(written);
  if (const auto bare = bare_unit ? times(rest, *bare_unit) : std::nullopt) return bare;
  const auto take = [&](std::string_view bytes) {
    const std::string_view taken = rest.substr(0, rest.find_first_not_of(bytes));
    rest = trim(rest.substr(taken.size()));
    return taken;
  };
  Millis total = 0ms;
  do {
    const std::string_view number = take("0123456789.");
    const std::string name = text(" {} ", take("abcdefghijklmnopqrstuvwxyz"));
    const auto* const unit = std::find_if(
        units.begin(), units.end(), [&](const auto& one) { return one.first.find(name) != std::string_view::npos; });
    const auto part = unit == units.end() ? std::nullopt : times(number, unit->second);
    if (!part || (total += *part) > longest_duration) return std::nullopt;
  } while (!rest.empty());
  return total;
}

bool is_ambiguous_time(std::string_view written) { return parse_unsigned(trim(written), 999).value_or(0) != 0; }

std::string format_duration(Millis duration) {
  const auto unit =
      std::find_if(units.rbegin(), units.rend(), [&](const auto& one) { return duration % one.second == 0ms; });
  return duration == 0ms ? "0" : text("{}{}", duration / unit->second, split(unit->first)[0]);
}

}  // namespace senary
