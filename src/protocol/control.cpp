#include "senary/protocol/control.hpp"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <utility>

#include "senary/sys/lock.hpp"

namespace senary {
namespace {

constexpr auto signal_letters = std::to_array<std::pair<char, int>>({
    {'a', SIGALRM},
    {'b', SIGABRT},
    {'q', SIGQUIT},
    {'h', SIGHUP},
    {'k', SIGKILL},
    {'t', SIGTERM},
    {'i', SIGINT},
    {'1', SIGUSR1},
    {'2', SIGUSR2},
    {'p', SIGSTOP},
    {'c', SIGCONT},
    {'y', SIGWINCH},
});

}  // namespace

std::optional<int> signal_of_letter(char letter) {
  for (const auto& [known, signal] : signal_letters) {
    if (known == letter) return signal;
  }
  return std::nullopt;
}

std::optional<char> letter_of_signal(int signal) {
  for (const auto& [letter, known] : signal_letters) {
    if (known == signal) return letter;
  }
  return std::nullopt;
}

void mark_as_senary_fifo(int fifo) {
  best_effort(lock_for_process(fifo, LockKind::exclusive, now(), "control"));
  fcntl(fifo, F_SETPIPE_SZ, getpagesize());
}

bool is_senary_fifo(int fifo) { return lock_holder(fifo).has_value(); }

bool wait_until_read(FdView fifo, Instant deadline) {
  // Only the count of unread bytes decides. On Linux a FIFO of one page is writable only while it is empty, so there
  // the first wait is all that it takes.
  while (wait_for(fifo, POLLOUT, deadline) == POLLOUT) {
    if (unread_bytes(fifo) == 0) return true;
    if (now() >= deadline) break;
    sleep_until(now() + 1ms);
  }
  return false;
}

}  // namespace senary
