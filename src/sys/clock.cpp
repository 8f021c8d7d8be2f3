#include "senary/sys/clock.hpp"

#include <poll.h>

#include <algorithm>
#include <climits>

namespace senary {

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

}  // namespace senary
