#include "senary/commands/catalog.hpp"
#include "senary/commands/running_spec.hpp"
#include "senary/commands/service_options.hpp"
#include "senary/launch/launcher.hpp"

namespace senary::commands {

constinit const Command senary_exec{
    .name = "senary exec",
    .group = services_group,
    .summary = "Run a program as an added service would be run",
    .operands = "NAME -- PROGRAM [ARGUMENT]...",
    .least_operands = 2,
    .most_operands = unlimited,
    .completes = Completes::services,
    .details =
        "It gets the service's user, directory, variables and secrets, and your terminal. The exit code is its own.",
    .run = [](const Invocation& call) -> Result<int> {
      if (call.operands_before_dashes != 1) return usage_error("give one NAME, and put -- before the program");
      return launch::launch_in_place(TRY(find_running_spec(call.operands[0])).spec, call.operands_from(1));
    },
};

}  // namespace senary::commands
