#include "senary/init/main_command.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include "senary/account/acting_as.hpp"
#include "senary/rc/job.hpp"
#include "senary/rc/scripts.hpp"
#include "senary/rc/tuning.hpp"
#include "senary/sys/report.hpp"

namespace senary::init {
namespace {

/// A standard descriptor on the terminal whose foreground we are in, or -1.
int foreground_terminal() {
  for (int stream = 0; stream <= 2; ++stream) {
    if (isatty(stream) == 1 && tcgetpgrp(stream) == getpgrp()) return stream;
  }
  return -1;
}

}  // namespace

void MainCommand::start(const Strings& command, FdView directory) {
  Strings arguments = split(rc::tuning_text("S6_CMD_ARG0"));
  arguments.insert(arguments.end(), command.begin(), command.end());
  SpawnRequest request{.arguments = rc::runnable(arguments),
                       .options = {.shell_fallback = true},
                       .directory = directory,
                       .grouping = Grouping::own_group};
  if (rc::tuning_number("S6_CMD_USE_TERMINAL", 0) != 0 && isatty(STDIN_FILENO) == 1)
    request.redirections = {{0, 1}, {0, 2}};
  terminal_ = foreground_terminal();
  if (terminal_ >= 0) {
    // In the child, so that CMD never reads from the background. SIGTTOU is still blocked there.
    request.prepare = [this] {
      tcsetpgrp(terminal_, getpgrp());
      return Result<>();
    };
  }
  const auto started = spawn(request);
  if (!started) {
    report::error(within("CMD", started.error()));
    exit_code_ = shell_exit_code(rc::wait_status_of(started.error()));
    return;
  }
  pid_ = *started;
  loop_.expect(pid_, [this](int wait_status) {
    pid_ = 0;
    exit_code_ = shell_exit_code(wait_status);
  });
}

void MainCommand::signal(int number) const {
  if (running()) report::check(send_signal(pid_, number));
}

void MainCommand::resume_if_suspended() const {
  siginfo_t info{};
  if (!running() || waitid(P_PID, static_cast<id_t>(pid_), &info, WSTOPPED | WNOHANG) != 0) return;
  if (info.si_pid == pid_ && info.si_status == SIGTSTP) best_effort(send_signal(-pid_, SIGCONT));
}

void MainCommand::release_terminal() {
  if (terminal_ >= 0) tcsetpgrp(std::exchange(terminal_, -1), getpgrp());
}

}  // namespace senary::init
