#include "senary/boot/main_command.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include "senary/account/acting_as.hpp"
#include "senary/container/run_guard.hpp"
#include "senary/container/tuning.hpp"
#include "senary/definitions/scripts.hpp"
#include "senary/rc/process.hpp"
#include "senary/sys/files.hpp"
#include "senary/sys/report.hpp"

namespace senary::boot {
namespace {

constexpr const char* pid_file = "s6/cmdpid";

/// A standard descriptor on the terminal whose foreground we are in, or -1.
int foreground_terminal() {
  for (int stream = 0; stream <= 2; ++stream) {
    if (isatty(stream) == 1 && tcgetpgrp(stream) == getpgrp()) return stream;
  }
  return -1;
}

}  // namespace

void MainCommand::start(const Strings& command, FdView directory, std::array<int, 2> console) {
  const auto restored = run_guard::restore();
  Strings arguments = split(tuning_text("S6_CMD_ARG0"));
  arguments.insert(arguments.end(), command.begin(), command.end());
  const Environment environment = with_guarded_path(Environment::current());
  SpawnRequest request{.arguments = definitions::runnable(arguments),
                       .options = {.environment = &environment, .shell_fallback = true},
                       .directory = directory};
  if (console[1] >= 0) request.redirections = {{console[0], 1}, {console[1], 2}};
  if (tuning_number("S6_CMD_USE_TERMINAL", 0) != 0 && isatty(STDIN_FILENO) == 1)
    request.redirections = {{0, 1}, {0, 2}};
  terminal_ = foreground_terminal();
  const pid_t init_group = getpgrp();
  setpgid(0, 0);
  if (terminal_ >= 0) tcsetpgrp(terminal_, getpgrp());
  const auto started = restored ? spawn(request) : restored.error();
  setpgid(0, init_group);
  if (!started) {
    report::error(within("CMD", started.error()));
    exit_code_ = shell_exit_code(rc::wait_status_of(started.error()));
    return;
  }
  pid_ = *started;
  best_effort(replace_file(cwd, run_path(pid_file), text("{}\n", pid_)));
  loop_.expect(pid_, [this](int wait_status) {
    pid_ = 0;
    best_effort(remove_file(cwd, run_path(pid_file)));
    exit_code_ = shell_exit_code(wait_status);
  });
}

void MainCommand::signal(int number) const {
  if (running()) report::check(send_signal(pid_, number));
}

void MainCommand::resume_if_suspended() const {
  siginfo_t info{};
  if (!running() || waitid(P_PID, static_cast<id_t>(pid_), &info, WSTOPPED | WNOHANG) != 0) return;
  const pid_t group = getpgid(pid_);
  if (info.si_pid == pid_ && info.si_status == SIGTSTP && group > 1) best_effort(send_signal(-group, SIGCONT));
}

void MainCommand::release_terminal() {
  if (terminal_ >= 0) tcsetpgrp(std::exchange(terminal_, -1), getpgrp());
}

}  // namespace senary::boot
