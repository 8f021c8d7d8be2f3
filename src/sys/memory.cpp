#include "senary/sys/memory.hpp"

#include <poll.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstddef>
#include <new>

#include "senary/sys/clock.hpp"
#include "senary/sys/fd.hpp"
#include "senary/sys/report.hpp"

namespace senary {
namespace {

/// Never touched, so it costs address space and commit charge, which is what makes allocations fail, and no memory.
constexpr size_t reserve_size = size_t{4} << 20U;
void* reserve = nullptr;

/// The process that waits for memory. Its forked children inherit the handler, but must not hang.
pid_t keeper = 0;
int exit_code = 111;

/// A shortage that is over sooner is not mentioned, and ends nothing.
constexpr Millis shortage_patience = 1s;
constexpr Millis last_grace = 3s;
/// The last two are LXC's.
constexpr std::array stop_signals{SIGTERM, SIGINT, SIGQUIT, SIGPWR, 37, 38};
Instant asked_to_stop_at = Instant::min();

/// Allocates nothing, and drops the message if stderr has no room for it.
void say(std::string_view ending) {
  std::array<char, 192> line;
  size_t size = report::program().copy(line.data(), line.size() - ending.size());
  size += ending.copy(line.data() + size, ending.size());
  if (wait_for(STDERR_FILENO, POLLOUT, now() + 100ms) == 0) return;
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, line.data(), size);
}

[[noreturn]] void give_up() {
  say(": fatal: out of memory\n");
  _exit(exit_code);
}

bool is_asked_to_stop() {
  sigset_t pending;
  sigpending(&pending);
  return asked_to_stop_at > now() - 1min || std::any_of(stop_signals.begin(), stop_signals.end(),
                                                        [&](int signal) { return sigismember(&pending, signal) == 1; });
}

/// The exit of PID 1 kills every process, so they get SIGTERM and a moment first.
[[noreturn]] void stop_without_memory() {
  say(": fatal: out of memory; unable to stop in order\n");
  if (getpid() == 1) {
    kill(-1, SIGTERM);
    kill(-1, SIGCONT);
    for (const Instant deadline = now() + last_grace; now() < deadline;) {
      const pid_t reaped = waitpid(-1, nullptr, WNOHANG);
      if (reaped < 0) break;
      if (reaped == 0) sleep_until(now() + 10ms);
    }
  }
  _exit(exit_code);
}

/// Is called again and again for as long as an allocation fails.
void wait_for_memory() {
  static Instant began;
  static Instant last_call = Instant::min();
  static bool announced = false;
  if (last_call < now() - shortage_patience) {
    began = now();
    announced = false;
  }
  if (now() >= began + shortage_patience) {
    if (!std::exchange(announced, true))
      say(": warning: out of memory; waiting for more (check ulimit -v and vm.overcommit_memory)\n");
    if (is_asked_to_stop()) stop_without_memory();
  }
  sleep_until(now() + 10ms);
  last_call = now();
}

void on_allocation_failure() {
  if (reserve != nullptr) {
    munmap(std::exchange(reserve, nullptr), reserve_size);
  } else if (getpid() == keeper) {
    wait_for_memory();
  } else {
    give_up();
  }
}

}  // namespace

void exit_when_memory_runs_out(int code) {
  exit_code = code;
  std::set_new_handler(give_up);
}

void keep_memory_reserve() {
  keeper = getpid();
  std::set_new_handler(on_allocation_failure);
  has_memory_to_spare();
}

void note_received_signal(int signal) {
  if (std::find(stop_signals.begin(), stop_signals.end(), signal) != stop_signals.end()) asked_to_stop_at = now();
}

bool has_memory_to_spare() {
  if (reserve != nullptr) return true;
  void* mapped = mmap(nullptr, reserve_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped != MAP_FAILED) reserve = mapped;
  return reserve != nullptr;
}

}  // namespace senary
