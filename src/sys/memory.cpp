#include "senary/sys/memory.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cstddef>
#include <new>

#include "senary/sys/clock.hpp"
#include "senary/sys/report.hpp"

namespace senary {
namespace {

/// Never touched, so it costs address space and commit charge, which is what makes allocations fail, and no memory.
constexpr size_t reserve_size = size_t{4} << 20U;
void* reserve = nullptr;

int exit_code = 0;

[[noreturn]] void give_up() {
  constexpr std::string_view ending = ": fatal: out of memory\n";
  std::array<char, 128> line;
  size_t size = report::program().copy(line.data(), line.size() - ending.size());
  size += ending.copy(line.data() + size, ending.size());
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, line.data(), size);
  _exit(exit_code);
}

void on_allocation_failure() {
  if (reserve == nullptr) {
    sleep_until(now() + 10ms);
    return;
  }
  munmap(reserve, reserve_size);
  reserve = nullptr;
}

}  // namespace

void exit_when_memory_runs_out(int code) {
  exit_code = code;
  std::set_new_handler(give_up);
}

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
