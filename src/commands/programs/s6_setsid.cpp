#include <unistd.h>

#include "senary/commands/catalog.hpp"
#include "senary/sys/signals.hpp"

namespace senary::commands {
namespace {

constexpr auto options = std::to_array<Option>({
    {'s', "session", nullptr, "Start a session (the default)"},
    {'b', "background-process-group", nullptr, "Start a process group"},
    {'f', "foreground-process-group", nullptr, "Start a process group and ask for the terminal"},
    {'g', "foreground-process-group-grab", nullptr, "Start a process group and take the terminal"},
    {0, "process-group", nullptr, "Start a process group, leaving the next two as they are"},
    {0, "foreground", nullptr, "With a process group: ask for the terminal"},
    {0, "grab", nullptr, "With --foreground: take it"},
    {'i', "strict", nullptr, "Exit 111 on failure"},
    {'I', "no-strict", nullptr, "Warn and go on (the default)"},
    {'q', "quiet", nullptr, "Do not warn"},
    {'d', "ctty", "FD", "The terminal is on FD (default: /dev/tty)"},
});

struct Mode {
  bool group = false;
  bool foreground = false;
  bool grab = false;
};

Mode mode_of(const Invocation& call) {
  Mode mode;
  for (const auto& given : call.options) {
    const char letter = given.option->letter;
    const std::string_view name = given.option->name;
    if (std::string_view("sbfg").find(letter) != std::string_view::npos) {
      mode = {letter != 's', letter == 'f' || letter == 'g', letter == 'g'};
    }
    mode.group = mode.group || name == "process-group";
    mode.foreground = mode.foreground || name == "foreground";
    mode.grab = mode.grab || name == "grab";
  }
  return mode;
}

Result<int> run(const Invocation& call) {
  const auto judge = [&](bool worked, const char* action) -> Result<> {
    if (worked) return {};
    const Error error = os_error("{}", action);
    if (call.last_of("iI", 'I') == 'i') return error;
    if (!call.has("quiet")) report::warning("{}", error.message);
    return {};
  };
  const Mode mode = mode_of(call);
  const bool wants_terminal = mode.group && mode.foreground;
  const auto given_terminal = static_cast<int>(TRY(call.number("ctty", 0)));
  Fd terminal;
  if (wants_terminal && !call.has("ctty")) terminal = TRY(open_at(cwd, "/dev/tty", O_RDONLY));
  TRY(mode.group ? judge(setpgid(0, 0) == 0, "setpgid") : judge(setsid() >= 0, "setsid"));
  if (wants_terminal) {
    const auto before = std::signal(SIGTTOU, SIG_IGN);
    if (!mode.grab) std::signal(SIGTTOU, before);
    TRY(judge(tcsetpgrp(terminal ? terminal.get() : given_terminal, getpid()) == 0, "tcsetpgrp"));
    std::signal(SIGTTOU, before);
  }
  return chain_load(call.operands);
}

}  // namespace

constinit const Command s6_setsid{
    .name = "s6-setsid",
    .summary = "Run a program in a new session or process group",
    .operands = "PROGRAM [ARGUMENT]...",
    .least_operands = 1,
    .most_operands = unlimited,
    .completes = Completes::programs,
    .options = options,
    .run = run,
};

}  // namespace senary::commands
