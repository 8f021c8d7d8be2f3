#pragma once

#include <csignal>
#include <initializer_list>
#include <optional>

#include "senary/sys/fd.hpp"

namespace senary {

/// `SIGTERM`, or `SIG34` for one that has no name.
std::string signal_name(int signal);

/// A number, or a name in any letter case, with or without `SIG`.
std::optional<int> parse_signal(std::string_view name);

/// "exit code 3" or "signal SIGKILL".
std::string describe_exit(int wait_status);

/// The code that a shell would give: the exit code, or 128 plus the signal.
int shell_exit_code(int wait_status);

/// Gives every signal its default action, then blocks them all. Children need only unblock them.
void block_all_signals();
void unblock_all_signals();
void block_signals(std::initializer_list<int> signals);

/// Takes one of `signals`, which are blocked, or with none given any blocked signal. Returns 0 at the deadline.
int take_signal(std::initializer_list<int> signals, Instant deadline);

struct ReceivedSignal {
  int number = 0;
  pid_t sender = 0;
};

/// Blocks some signals, or with none given all, and delivers them through a descriptor.
class SignalQueue {
 public:
  static Result<SignalQueue> open(std::initializer_list<int> signals);
  int fd() const { return fd_.get(); }
  /// The next pending signal, without waiting.
  std::optional<ReceivedSignal> next();

 private:
  Fd fd_;
};

}  // namespace senary
