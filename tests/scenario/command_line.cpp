#include "senary/commands/catalog.hpp"
#include "support/shell.hpp"
#include "support/test.hpp"

namespace senary::test {

TEST_CASE("every command has --help and --version and names an unknown option", "[cli]") {
  Scratch here;
  for (const Command* command : commands::all()) {
    const std::string name = command->name;
    const std::string call = command->is_subcommand() ? name : "senary " + name;
    CAPTURE(name);
    CHECK_THAT(here.ok(call + " --help"), StartsWith("Usage: " + name));
    CHECK_THAT(here.ok(call + " --version"), StartsWith("senary "));
    if (command->raw_arguments) continue;
    const Outcome refused = here.run(call + " --frobnicate");
    CHECK(refused.code == (command->is_subcommand() ? 2 : 100));
    CHECK_THAT(refused.err, Contains("--frobnicate"));
  }
}

TEST_CASE("a command that runs out of memory says so", "[cli][unsanitized]") {
  Scratch here;
  const Outcome outcome = here.run(
      "mkdir vars; for n in $(seq 300); do truncate -s 128K vars/V$n; done; ulimit -d 8192; s6-envdir -fL vars true");
  CHECK(outcome.code == 111);
  CHECK(outcome.err == "s6-envdir: fatal: out of memory");
}

}  // namespace senary::test
