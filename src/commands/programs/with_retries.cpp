#include <csignal>

#include "senary/commands/catalog.hpp"
#include "senary/sys/spawn.hpp"

namespace senary::commands {
namespace {

constexpr auto options = std::to_array<Option>({
    {'n', "tries", "N", "Run the program at most N times (default 3)"},
    {'t', "timeout", "MS", "End a run that takes this long (default 500; 0: never)"},
});

bool succeeds(const Strings& arguments, Millis timeout) {
  const auto child = spawn({.arguments = arguments, .options = {.shell_fallback = true}});
  if (!report::check(child)) return false;
  if (const auto status = await_child(*child, deadline_after(timeout))) return *status == 0;
  report::warning("{} timed out after {} ms", arguments[0], timeout.count());
  end_child(*child);
  return false;
}

Result<int> run(const Invocation& call) {
  const Millis timeout = TRY(call.duration("timeout", 500ms));
  // If it was inherited as ignored, the kernel would discard the exit status.
  std::signal(SIGCHLD, SIG_DFL);
  for (unsigned left = TRY(call.number("tries", 3)); left > 0; --left) {
    if (succeeds(call.operands, timeout)) return 0;
  }
  return 1;
}

}  // namespace

constinit const Command with_retries{
    .name = "with-retries",
    .summary = "Run a program until it succeeds",
    .operands = "PROGRAM [ARGUMENT]...",
    .least_operands = 1,
    .most_operands = unlimited,
    .completes = Completes::programs,
    .options = options,
    .details = "There is no pause between runs. Exits 1 if none succeeded.",
    .run = run,
};

}  // namespace senary::commands
