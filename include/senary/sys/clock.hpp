#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace senary {

using Duration = std::chrono::nanoseconds;
using Millis = std::chrono::milliseconds;
using namespace std::chrono_literals;

/// A point on the monotonic clock. Every timer uses it, so a jump of the wall clock moves none.
using Instant = std::chrono::steady_clock::time_point;
inline constexpr Instant never = Instant::max();

/// Time since the Unix epoch, for stamps only.
using WallTime = std::chrono::time_point<std::chrono::system_clock, Duration>;

Instant now();
WallTime wall_now();
/// The time since the machine booted, which goes on while it is suspended.
Duration since_boot();

/// The deadline for one of s6's timeouts, in which 0 means none.
inline Instant deadline_after(Millis timeout, Instant start = now()) {
  return timeout == 0ms ? never : start + timeout;
}

/// Milliseconds until `deadline`, rounded up, as poll and epoll_wait take them.
int poll_timeout(Instant deadline);

void sleep_until(Instant deadline);

int64_t whole_seconds(Duration duration);

/// `90s`, `1.5h`, `1h30m`, `5 minutes` or `250ms`, up to a year. A bare number counts in `bare_unit`, and without one
/// is refused. A number of milliseconds has no fraction.
std::optional<Millis> parse_duration(std::string_view written, std::optional<Millis> bare_unit = std::nullopt);

/// Whether a bare number is so small that its writer probably meant seconds, where it would count as milliseconds.
bool is_ambiguous_time(std::string_view written);

/// The shortest form that `parse_duration` reads back: `2m`, `90s` or `1500ms`.
std::string format_duration(Millis duration);

}  // namespace senary
