#include <poll.h>

#include "senary/commands/catalog.hpp"
#include "senary/sys/attempt.hpp"
#include "senary/sys/signals.hpp"

namespace senary::commands {
namespace {

constexpr auto options = std::to_array<Option>({
    {'n', "tries", "N", "Run the program at most N times (default 3)"},
    {'t', "timeout", "MS", "End a run that takes this long (default 500; 0: never)"},
});

bool succeeds(const Strings& arguments, Millis timeout, SignalQueue& deaths) {
  auto attempt = Attempt::start(arguments, Grouping::inherited);
  if (!report::check(attempt)) return false;
  for (const Instant deadline = deadline_after(timeout); wait_for(deaths.fd(), POLLIN, deadline) != 0;) {
    deaths.next();
    if (const auto succeeded = attempt->succeeded()) return *succeeded;
  }
  report::warning("{} timed out after {} ms", arguments[0], timeout.count());
  return false;
}

Result<int> run(const Invocation& call) {
  const Millis timeout = TRY(call.duration("timeout", 500ms));
  SignalQueue deaths = TRY(SignalQueue::open({SIGCHLD}));
  for (unsigned left = TRY(call.number("tries", 3)); left > 0; --left) {
    if (succeeds(call.operands, timeout, deaths)) return 0;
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
