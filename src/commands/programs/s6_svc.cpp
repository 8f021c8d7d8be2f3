#include "senary/commands/catalog.hpp"
#include "senary/commands/waiting_command.hpp"
#include "senary/protocol/control.hpp"
#include "senary/sys/signals.hpp"

namespace senary::commands {
namespace {

constexpr auto options = std::to_array<Option>({
    {'u', "up", nullptr, "Start the service, and restart it whenever it dies"},
    {'d', "down", nullptr, "Stop the service with its down signal"},
    {'U', "always-up", nullptr, "Like -u, and remove the down file"},
    {'D', "always-down", nullptr, "Like -d, and create the down file"},
    {'o', "once", nullptr, "Start the service, but do not restart it"},
    {'O', "once-at-most", nullptr, "Do not start or restart it"},
    {'Q', "quiesce", nullptr, "Like -O, and create the down file"},
    {'r', "restart", nullptr, "Send the down signal, so that it restarts"},
    {'l', "reload", nullptr, "Send the reload signal"},
    {'x', "exit", nullptr, "End supervision once the service is down"},
    {'s', "signal", "SIGNAL", "Send one of the signals below, by name or number"},
    {'a', "alarm", nullptr, "Send SIGALRM"},
    {'b', "abort", nullptr, "Send SIGABRT"},
    {'q', "quit", nullptr, "Send SIGQUIT"},
    {'h', "hangup", nullptr, "Send SIGHUP"},
    {'k', "kill", nullptr, "Send SIGKILL"},
    {'t', "term", nullptr, "Send SIGTERM"},
    {'i', "interrupt", nullptr, "Send SIGINT"},
    {'1', "usr1", nullptr, "Send SIGUSR1"},
    {'2', "usr2", nullptr, "Send SIGUSR2"},
    {'p', "pause", nullptr, "Send SIGSTOP"},
    {'c', "continue", nullptr, "Send SIGCONT"},
    {'y', "winch", nullptr, "Send SIGWINCH"},
    {'P', "pause-group", nullptr, "Send SIGSTOP to the process group"},
    {'C', "continue-group", nullptr, "Send SIGCONT to the process group"},
    {'K', "kill-group", nullptr, "Send SIGKILL to the process group"},
    {'w', "wait", "STATE", "Then wait: u up, U ready, d down, D finished, r restarted, R and ready"},
    {'T', "timeout", "MS", "Give up waiting after MS milliseconds"},
});

constexpr size_t most_letters = 62;

Result<std::string> letters_of(const Invocation& call) {
  std::string letters;
  for (const auto& [option, value] : call.options) {
    if (option->value == nullptr) letters += option->letter;
    if (option->letter != 's') continue;
    const auto signal = parse_signal(value);
    if (!signal) return usage_error("invalid signal: {}", value);
    const auto letter = letter_of_signal(*signal);
    if (!letter) return usage_error("{} is not among the signals that a supervisor sends", value);
    letters += *letter;
  }
  if (letters.size() > most_letters) return usage_error("too many commands: the limit is {}", most_letters);
  return letters;
}

int code_for(const Result<>& sent) {
  if (sent) return 0;
  report::warning("{}", sent.error().message);
  return sent.failed_with(ENXIO) ? 102 : 111;
}

Result<int> run(const Invocation& call) {
  const std::string letters = TRY(letters_of(call));
  const Millis timeout = TRY(call.duration("timeout", 0ms));
  if (call.operands[0].empty()) return usage_error("invalid service path");
  block_signals({SIGPIPE});

  const auto state = call.value("wait");
  if (!state) {
    int code = 0;
    for (const auto& path : call.operands) {
      const auto service = ServiceDir::open(path);
      if (const int failed = code_for(service ? service->send(letters) : service.error())) code = failed;
    }
    return code;
  }
  if (state->empty() || goal_letters.find(state->front()) == std::string_view::npos) {
    return usage_error("-w takes one of the letters {}, not {}", goal_letters, quote(*state));
  }
  const Goal goal = goal_of_letter(state->front());
  // Services that a signal restarts may never be down at the same time.
  const bool at_once = goal != Goal::down && goal != Goal::finished;
  const WaitRequest request{.goal = goal, .timeout = timeout, .readiness_is_optional = true, .at_once = at_once};
  return act_and_wait(call.operands, request, [&](std::span<const ServiceDir> services) -> Result<int> {
    int code = 0;
    for (const auto& service : services) {
      if (const int failed = letters.empty() ? 0 : code_for(service.send(letters))) code = failed;
    }
    return code;
  });
}

}  // namespace

constinit const Command s6_svc{
    .name = "s6-svc",
    .summary = "Send commands to supervised services",
    .operands = "SERVICEDIR...",
    .least_operands = 1,
    .most_operands = unlimited,
    .completes = Completes::service_paths,
    .options = options,
    .details =
        "Commands take effect in the order given. Exits 102 if no supervisor listens; with -w,\n"
        "99 on timeout, else with the number of services that failed for good.",
    .run = run,
};

}  // namespace senary::commands
