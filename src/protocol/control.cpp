#include "senary/protocol/control.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <utility>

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

void mark_as_senary_fifo(int fifo) { fcntl(fifo, F_SETPIPE_SZ, getpagesize()); }

bool is_senary_fifo(int fifo) { return fcntl(fifo, F_GETPIPE_SZ) == getpagesize(); }

}  // namespace senary
