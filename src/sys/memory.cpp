#include "senary/sys/memory.hpp"

#include <sys/mman.h>

#include <cstddef>
#include <new>

#include "senary/sys/clock.hpp"

namespace senary {
namespace {

/// Never touched, so it costs address space and commit charge, which is what makes allocations fail, and no memory.
constexpr size_t reserve_size = size_t{4} << 20U;
void* reserve = nullptr;

void on_allocation_failure() {
  if (reserve == nullptr) {
    sleep_until(now() + 10ms);
    return;
  }
  munmap(reserve, reserve_size);
  reserve = nullptr;
}

}  // namespace

void keep_memory_reserve() {
  std::set_new_handler(on_allocation_failure);
  has_memory_to_spare();
}

bool has_memory_to_spare() {
  if (reserve != nullptr) return true;
  void* mapped = mmap(nullptr, reserve_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped != MAP_FAILED) reserve = mapped;
  return reserve != nullptr;
}

}  // namespace senary
