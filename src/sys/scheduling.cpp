#include "senary/sys/scheduling.hpp"

#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdint>

namespace senary {
namespace {

/// The kernel's sched_attr, whose header clashes with the C library's.
struct Scheduling {
  uint32_t size;
  uint32_t policy;
  uint64_t flags;
  int32_t nice;
  uint32_t priority;
  uint64_t turn_ns;
  uint64_t deadline_ns;
  uint64_t period_ns;
};

constexpr uint64_t reset_on_fork = 1;
constexpr uint64_t shortest_turn_ns = 100'000;

}  // namespace

void prefer_short_turns() {
  Scheduling own{};
  if (syscall(SYS_sched_getattr, 0, &own, sizeof own, 0) != 0) return;
  // The reset would also take a real-time policy or a raised priority from the children.
  if (own.policy != SCHED_OTHER || own.nice < 0) return;
  own.flags = reset_on_fork;
  own.turn_ns = shortest_turn_ns;
  syscall(SYS_sched_setattr, 0, &own, 0);
}

}  // namespace senary
