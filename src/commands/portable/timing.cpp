// The portable utilities that do nothing, at once or for a while, or that bound another program's time.
#include <sys/wait.h>
#include <unistd.h>

#include "senary/commands/catalog.hpp"
#include "senary/sys/signals.hpp"
#include "senary/sys/spawn.hpp"

namespace senary::commands {
namespace {

Result<Millis> parse_time(const std::string& word, Millis unit) {
  const auto count = parse_unsigned(word);
  if (!count) return usage_error("the time must be a whole number, not {}", quote(word));
  return unit * static_cast<Millis::rep>(*count);
}

/// The signal that an option of s6-pause or s6-maximumtime stands for. `0` stands for none.
int signal_of(const Option& option) { return parse_signal(option.name).value_or(0); }

constexpr std::array sleep_options{Option{'m', "milliseconds", nullptr, "TIME is in milliseconds, not seconds"}};

Result<int> run_sleep(const Invocation& call) {
  sleep_until(now() + TRY(parse_time(call.operands[0], call.has("milliseconds") ? 1ms : 1000ms)));
  return call.operands.size() > 1 ? chain_load(call.operands_from(1)) : 0;
}

constexpr auto pause_options = std::to_array<Option>({
    {'t', "term", nullptr, "Ignore SIGTERM"},
    {'h', "hup", nullptr, "Ignore SIGHUP"},
    {'a', "alrm", nullptr, "Ignore SIGALRM"},
    {'q', "quit", nullptr, "Ignore SIGQUIT"},
    {'b', "abrt", nullptr, "Ignore SIGABRT"},
    {'i', "int", nullptr, "Ignore SIGINT"},
    {'p', "signals", "N,N...", "Ignore the signals with these numbers"},
});

Result<int> run_pause(const Invocation& call) {
  for (const auto& [option, value] : call.options) {
    if (option->value == nullptr) std::signal(signal_of(*option), SIG_IGN);
    for (const auto& word : split(value, ",:; \t\r\n")) {
      const auto number = parse_unsigned(word, INT32_MAX);
      if (!number) return usage_error("{} is not a signal's number", quote(word));
      std::signal(static_cast<int>(*number), SIG_IGN);
    }
  }
  pause();
  return 0;
}

constexpr auto maximumtime_options = std::to_array<Option>({
    {'t', "term", nullptr, "At the timeout, send SIGTERM (the default)"},
    {'k', "kill", nullptr, "Send SIGKILL"},
    {'i', "int", nullptr, "Send SIGINT"},
    {'q', "quit", nullptr, "Send SIGQUIT"},
    {'a', "alrm", nullptr, "Send SIGALRM"},
    {'b', "abrt", nullptr, "Send SIGABRT"},
    {'x', "xcpu", nullptr, "Send SIGXCPU"},
    {'1', "usr1", nullptr, "Send SIGUSR1"},
    {'2', "usr2", nullptr, "Send SIGUSR2"},
    {'0', "no-signal", nullptr, "Send nothing"},
});

Result<int> run_maximumtime(const Invocation& call) {
  const Instant deadline = deadline_after(TRY(parse_time(call.operands[0], 1ms)));
  std::signal(SIGCHLD, SIG_DFL);
  const pid_t child = TRY(spawn({.arguments = call.operands_from(1)}));
  const auto status = await_child(child, deadline);
  if (!status) {
    kill(child, call.options.empty() ? SIGTERM : signal_of(*call.options.back().option));
    return fail(99, failure(ETIMEDOUT, "{} timed out", call.operands[1]));
  }
  if (WIFSIGNALED(*status)) return failure(0, "{} ended with {}", call.operands[1], describe_exit(*status));
  return WEXITSTATUS(*status);
}

}  // namespace

constinit const Command s6_false{
    .name = "s6-false",
    .summary = "Exit 1",
    .most_operands = unlimited,
    .raw_arguments = true,
    .run = [](const Invocation&) -> Result<int> { return 1; },
};

constinit const Command s6_maximumtime{
    .name = "s6-maximumtime",
    .summary = "Run a program for at most MS milliseconds",
    .operands = "MS PROGRAM [ARGUMENT]...",
    .least_operands = 2,
    .most_operands = unlimited,
    .options = maximumtime_options,
    .details = "Exits with PROGRAM's code, 111 if a signal ended it, or 99 at the timeout. An MS of 0 means none.",
    .run = run_maximumtime,
};

constinit const Command s6_pause{
    .name = "s6-pause",
    .summary = "Wait to be killed",
    .most_operands = unlimited,
    .options = pause_options,
    .run = run_pause,
};

constinit const Command s6_sleep{
    .name = "s6-sleep",
    .summary = "Sleep, then run a program if one is given",
    .operands = "TIME [PROGRAM [ARGUMENT]...]",
    .least_operands = 1,
    .most_operands = unlimited,
    .options = sleep_options,
    .run = run_sleep,
};

constinit const Command s6_true{
    .name = "s6-true",
    .summary = "Exit 0",
    .most_operands = unlimited,
    .raw_arguments = true,
    .run = [](const Invocation&) -> Result<int> { return 0; },
};

}  // namespace senary::commands
