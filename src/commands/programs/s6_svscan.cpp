#include <unistd.h>

#include "senary/commands/catalog.hpp"
#include "senary/supervisor/engine.hpp"
#include "senary/supervisor/scanner.hpp"

namespace senary::commands {
namespace {

using Exit = ScannedService::Exit;

constexpr auto options = std::to_array<Option>({
    {'C', "services-max", "N", "Supervise at most N services, loggers included (default: no limit)"},
    {'L', "name-max", "N", "Skip names longer than N bytes"},
    {'t', "timeout", "MS", "Also scan every MS milliseconds"},
    {'d', "notification-fd", "FD", "Write a newline to FD once commands are accepted"},
    {'X', "console-holder", "FD", "Give FD to the service s6-svscan-log as its stderr"},
    {0, "run-as-owner", nullptr, "Once another user can write SCANDIR, run their services as that user"},
});

Result<Scanner::Options> read_options(const Invocation& call) {
  Scanner::Options chosen{.run_as_owner = call.has("run-as-owner"), .may_be_survived = getpid() != 1};
  chosen.longest_name = std::max(TRY(call.number("name-max", 255)), 11U);
  chosen.rescan_interval = TRY(call.duration("timeout", 0ms));
  chosen.console = TRY(call.descriptor("console-holder"));
  if (call.has("services-max")) chosen.most_services = std::max(TRY(call.number("services-max", 0)), 4U);
  if (chosen.console >= 0) fcntl(chosen.console, F_SETFD, FD_CLOEXEC);
  return chosen;
}

std::string_view letters_for(int signal) {
  switch (signal) {
    case SIGALRM: return "a";
    case SIGABRT: return "b";
    case SIGHUP: return "h";
    case SIGINT:
    case SIGTERM: return "t";
    case SIGQUIT: return "q";
    default: return "";
  }
}

/// Our own output may be what keeps the catch-all logger from seeing the end of its input.
void let_go_of_output(int console) {
  const Fd null = open_at(cwd, "/dev/null", O_WRONLY).ignoring_error();
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) dup2(console >= 0 ? console : null.get(), stream);
}

Result<int> run(const Invocation& call) {
  const Scanner::Options chosen = TRY(read_options(call));
  Fd notification(TRY(call.descriptor("notification-fd")));
  TRY(prepare_to_supervise());

  EventLoop loop;
  std::optional<Exit> stopping;
  bool aborted = false;
  int code = 0;
  const auto stop = [&](Scanner& scanner, char letter) {
    aborted = aborted || letter == 'b';
    if (aborted) return;
    stopping = letter == 'q' ? Exit::immediate : Exit::orderly;
    scanner.retire_all(*stopping);
  };
  Scanner scanner(loop, chosen,
                  {.stop_requested = [&](char letter) { stop(scanner, letter); },
                   .critical_exit =
                       [&](const std::string& service, int exit_code) {
                         report::warning("critical service {} has ended with code {}; stopping", service, exit_code);
                         if (!stopping) code = exit_code;
                         scanner.request_stop();
                       }});
  const auto on_signal = [&](const ReceivedSignal& signal) {
    const bool is_halt = signal.number == halt_signal || signal.number == poweroff_signal;
    if (signal.number == SIGCHLD || (is_halt && getpid() != 1)) return;
    const int number = is_halt ? SIGTERM : signal.number;
    const bool may_have_script = number != SIGALRM && number != SIGABRT;
    if (!may_have_script || !scanner.run_signal_script(number)) scanner.control(letters_for(number));
  };
  TRY(loop.open({SIGCHLD, SIGALRM, SIGABRT, SIGHUP, SIGINT, SIGTERM, SIGQUIT, SIGUSR1, SIGUSR2, SIGPWR, SIGWINCH,
                 halt_signal, poweroff_signal},
                on_signal));
  if (const auto opened = scanner.open(call.operands[0]); !opened)
    return fail(opened.failed_with(EBUSY) ? 100 : 111, opened.error());
  if (notification) best_effort(write_all(std::exchange(notification, {}), "\n", "the notification"));

  const auto turn_until = [&](auto done) {
    while (!aborted && !done()) {
      loop.turn();
      scanner.collect();
    }
  };
  scanner.control("a");
  turn_until([&] { return stopping && scanner.only_catch_all_left(); });
  if (chosen.console >= 0 || (!aborted && !scanner.empty())) let_go_of_output(chosen.console);
  if (!aborted) scanner.retire_catch_all(*stopping);
  turn_until([&] { return scanner.empty(); });

  const Error no_finish = scanner.exec_script("finish");
  if (no_finish.code == ENOENT && !exists(cwd, ".s6-svscan/finish")) return code;
  report::warning("{}", no_finish.message);
  if (no_finish.code == EPERM) return code;
  const Error no_crash = scanner.exec_script("crash");
  return fail(exec_failure_code(no_crash.code), no_crash);
}

}  // namespace

constinit const Command s6_svscan{
    .name = "s6-svscan",
    .summary = "Supervise every service directory in a scan directory",
    .operands = "SCANDIR",
    .least_operands = 1,
    .most_operands = unlimited,
    .completes = Completes::directories,
    .options = options,
    .details =
        "SIGALRM scans, SIGHUP scans and prunes, SIGTERM and SIGINT stop everything, SIGQUIT\n"
        "does so without waiting for loggers, and SIGABRT exits at once. An executable\n"
        "SCANDIR/.s6-svscan/SIGNAME runs in place of that signal's action.",
    .run = run,
};

}  // namespace senary::commands
