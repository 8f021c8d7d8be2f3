#include <sys/prctl.h>
#include <unistd.h>

#include "senary/account/privileges.hpp"
#include "senary/commands/catalog.hpp"
#include "senary/container/run_directory.hpp"

namespace senary::commands {
namespace {

constexpr auto options = std::to_array<Option>({
    {'f', "fifo", "FIFO", "Read from FIFO instead of stdin"},
});

Result<int> run(const Invocation& call) {
  if (const std::string fifo = call.value("fifo").value_or(""); !fifo.empty()) {
    // Opening must not wait for a writer.
    Fd input = TRY(open_at(cwd, fifo, O_RDONLY | O_NONBLOCK));
    if (fcntl(input.get(), F_SETFL, 0) != 0) return os_error("make {} blocking", fifo);
    TRY(move_to(std::move(input), STDIN_FILENO));
  }
  Strings words = split(TRY(container_variable("S6_LOGGING_SCRIPT")).value_or("n20 s1000000 T"));
  words.insert(words.begin(), {"s6-log", "-b", "--"});
  words.push_back(call.operands[0]);
  auto zone = Environment::current().get("TZ");
  if (!zone) zone = TRY(container_variable("TZ"));
  Environment kept;
  if (zone) kept.set("TZ", *zone);
  if (geteuid() == 0) TRY(become(TRY(identity_of_nobody())));
  kept.install();
  std::vector<char*> arguments;
  for (auto& word : words) arguments.push_back(word.data());
  // Scripts look for the logger with `pgrep s6-log`.
  prctl(PR_SET_NAME, "s6-log", 0, 0, 0);
  return run_command(s6_log, arguments);
}

}  // namespace

constinit const Command logutil_service{
    .name = "logutil-service",
    .summary = "Log stdin to a directory with the container's logging script",
    .operands = "LOGDIR",
    .least_operands = 1,
    .most_operands = unlimited,
    .completes = Completes::directories,
    .options = options,
    .details =
        "Runs s6-log -b with the directives in S6_LOGGING_SCRIPT (default: n20 s1000000 T).\n"
        "Local stamps follow TZ: the caller's, else the container's. No other variable is kept.\n"
        "Root becomes nobody first, so LOGDIR must be writable by nobody. Other users stay who they are.",
    .run = run,
};

}  // namespace senary::commands
