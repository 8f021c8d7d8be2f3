#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>

#include "senary/commands/catalog.hpp"
#include "senary/sys/processes.hpp"
#include "senary/sys/signals.hpp"
#include "senary/sys/spawn.hpp"

namespace senary::commands {
namespace {

/// A daemon that closes only its first few descriptors still holds some of these.
constexpr int pipe_copies = 30;

/// Starts the program with many copies of a pipe's writing end, and keeps none.
Result<pid_t> spawn_holding(const Strings& arguments, Fd writer) {
  std::array<Fd, pipe_copies> copies;
  for (auto& copy : copies) copy.reset(fcntl(writer.get(), F_DUPFD, 3));
  return spawn({.arguments = arguments});
}

/// Returns whether there was a child to signal. `first` is 0 once it has been reaped; the others show only in /proc.
bool signal_children(pid_t first, int signal) {
  bool sent = first != 0 && kill(first, signal) == 0;
  for (const auto& process : list_processes().ignoring_error()) {
    if (process.parent == getpid() && process.pid != first && kill(process.pid, signal) == 0) sent = true;
  }
  return sent;
}

Result<int> run(const Invocation& call) {
  std::signal(SIGCHLD, SIG_DFL);
  SignalQueue signals = TRY(SignalQueue::open({SIGCHLD, SIGTERM, SIGINT, SIGQUIT, SIGHUP, SIGUSR1, SIGUSR2}));
  // Adopting the daemon also holds one that closes every descriptor. Where that is refused, the pipe alone does.
  prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0);
  Pipe pipe = TRY(make_pipe());
  pid_t first = TRY(spawn_holding(call.operands, std::move(pipe.write)));
  for (int code = 0;;) {
    std::array<pollfd, 2> watched{{{pipe.read.get(), POLLIN, 0}, {signals.fd(), POLLIN, 0}}};
    poll(watched.data(), watched.size(), -1);
    if (watched[0].revents != 0) {
      if (unread_bytes(pipe.read) > 0) {
        return fail(102, failure(EPROTO, "{} wrote to a descriptor that it did not open", call.operands[0]));
      }
      pipe.read.reset();
    }
    while (const auto signal = signals.next()) {
      if (signal->number != SIGCHLD && !signal_children(first, signal->number)) return 128 + signal->number;
    }
    int status = 0;
    pid_t ended = 0;
    while ((ended = waitpid(-1, &status, WNOHANG)) > 0) {
      if (ended != first) continue;
      code = shell_exit_code(status);
      first = 0;
    }
    if (ended < 0 && !pipe.read) return code;
  }
}

}  // namespace

constinit const Command s6_fghack{
    .name = "s6-fghack",
    .summary = "Stay in the foreground until a program and all that it has started have ended",
    .operands = "PROGRAM [ARGUMENT]...",
    .least_operands = 1,
    .most_operands = unlimited,
    .completes = Completes::programs,
    .raw_arguments = true,
    .details =
        "For a daemon that forks and writes no pid file. It passes on SIGTERM, SIGINT, SIGQUIT, SIGHUP, SIGUSR1 and\n"
        "SIGUSR2, and exits with PROGRAM's code, or 102 if PROGRAM writes to one of the descriptors that hold it.",
    .run = run,
};

}  // namespace senary::commands
