#include "senary/sys/signals.hpp"

#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>

#include "senary/sys/memory.hpp"
#include "senary/sys/strings.hpp"

namespace senary {
namespace {

struct NamedSignal {
  int number;
  std::string_view name;
};

constexpr auto named_signals = std::to_array<NamedSignal>({
    {SIGHUP, "HUP"},   {SIGINT, "INT"},       {SIGQUIT, "QUIT"}, {SIGILL, "ILL"},   {SIGTRAP, "TRAP"},
    {SIGABRT, "ABRT"}, {SIGBUS, "BUS"},       {SIGFPE, "FPE"},   {SIGKILL, "KILL"}, {SIGUSR1, "USR1"},
    {SIGSEGV, "SEGV"}, {SIGUSR2, "USR2"},     {SIGPIPE, "PIPE"}, {SIGALRM, "ALRM"}, {SIGTERM, "TERM"},
    {SIGCHLD, "CHLD"}, {SIGCONT, "CONT"},     {SIGSTOP, "STOP"}, {SIGTSTP, "TSTP"}, {SIGTTIN, "TTIN"},
    {SIGTTOU, "TTOU"}, {SIGURG, "URG"},       {SIGXCPU, "XCPU"}, {SIGXFSZ, "XFSZ"}, {SIGVTALRM, "VTALRM"},
    {SIGPROF, "PROF"}, {SIGWINCH, "WINCH"},   {SIGIO, "IO"},     {SIGPWR, "PWR"},   {SIGSYS, "SYS"},
    {SIGABRT, "IOT"},  {SIGSTKFLT, "STKFLT"}, {SIGIO, "POLL"},
});

/// An empty list stands for all.
sigset_t set_of(std::initializer_list<int> signals) {
  sigset_t set;
  sigemptyset(&set);
  if (signals.size() == 0) sigfillset(&set);
  for (const int signal : signals) sigaddset(&set, signal);
  return set;
}

}  // namespace

std::string signal_name(int signal) {
  for (const auto& [number, name] : named_signals) {
    if (number == signal) return text("SIG{}", name);
  }
  return text("SIG{}", signal);
}

std::optional<int> parse_signal(std::string_view name) {
  std::string word = lowercase(name);
  if (word.starts_with("sig")) word.erase(0, 3);
  if (const auto number = parse_unsigned(word, NSIG - 1)) return static_cast<int>(*number);
  for (const auto& named : named_signals) {
    if (lowercase(named.name) == word) return named.number;
  }
  return std::nullopt;
}

std::string describe_exit(int wait_status) {
  if (WIFSIGNALED(wait_status)) return "signal " + signal_name(WTERMSIG(wait_status));
  return text("exit code {}", WEXITSTATUS(wait_status));
}

int shell_exit_code(int wait_status) {
  return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

void block_all_signals() {
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, nullptr);
  for (int number = 1; number < NSIG; ++number) {
    // Setting a default action would discard a pending signal whose default is to be ignored.
    struct sigaction action {};
    if (sigaction(number, nullptr, &action) != 0) {
      // The C library hides its own signals, yet its posix_spawn leaves them ignored. All zeros is SIG_DFL.
      syscall(SYS_rt_sigaction, number, &action, nullptr, NSIG / 8);
    } else if (action.sa_handler != SIG_DFL) {
      signal(number, SIG_DFL);
    }
  }
}

void unblock_all_signals() {
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
}

void block_signals(std::initializer_list<int> signals) {
  const sigset_t set = set_of(signals);
  sigprocmask(SIG_BLOCK, &set, nullptr);
}

int take_signal(std::initializer_list<int> signals, Instant deadline) {
  const sigset_t set = set_of(signals);
  const int milliseconds = poll_timeout(deadline);
  timespec timeout{};
  timeout.tv_sec = milliseconds / 1000;
  timeout.tv_nsec = milliseconds % 1000 * 1'000'000L;
  return std::max(sigtimedwait(&set, nullptr, deadline == never ? nullptr : &timeout), 0);
}

Result<SignalQueue> SignalQueue::open(std::initializer_list<int> signals) {
  const sigset_t set = set_of(signals);
  sigprocmask(SIG_BLOCK, &set, nullptr);
  // An inherited SIG_IGN would make the kernel reap children unseen.
  if (sigismember(&set, SIGCHLD) == 1) signal(SIGCHLD, SIG_DFL);
  SignalQueue queue;
  queue.fd_.reset(signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC));
  if (!queue.fd_) return os_error("create a signalfd");
  return queue;
}

std::optional<ReceivedSignal> SignalQueue::next() {
  signalfd_siginfo info{};
  if (read_some(fd_, {reinterpret_cast<char*>(&info), sizeof info}) != sizeof info) return std::nullopt;
  note_received_signal(static_cast<int>(info.ssi_signo));
  return ReceivedSignal{.number = static_cast<int>(info.ssi_signo), .sender = static_cast<pid_t>(info.ssi_pid)};
}

}  // namespace senary
