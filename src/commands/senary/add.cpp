#include <unistd.h>

#include "senary/commands/catalog.hpp"
#include "senary/commands/definition_options.hpp"
#include "senary/definitions/editing.hpp"

namespace senary::commands {
namespace {

constexpr auto options = with_spec_options({0, "replace", nullptr, "Replace a definition of that name"});

Result<int> run(const Invocation& call) {
  if (call.operands_before_dashes != 1) return usage_error("give one NAME, and put -- before the program");
  launch::ServiceSpec spec{.name = call.operands[0]};
  if (const auto named = launch::check_service_name(spec.name); !named) return usage_error("{}", named.error().message);
  const std::string root = TRY(root_of(call));
  TRY(take_spec_options(call, spec));
  // A script that adds services goes on to apply them, and needs no advice for each.
  return conclude_edit(definitions::add_service(spec, root, call.has("replace")), root, isatty(STDERR_FILENO) == 1);
}

}  // namespace

constinit const Command senary_add{
    .name = "senary add",
    .group = definitions_group,
    .summary = "Write the definition of a service",
    .operands = "NAME -- PROGRAM [ARGUMENT]...",
    .least_operands = 2,
    .most_operands = unlimited,
    .completes = Completes::files,
    .options = options,
    .details =
        "For a Dockerfile: the service starts at the next boot or senary apply, with the container's variables.\n"
        "No shell reads PROGRAM's words. A TIME has a unit, as in 30s or 500ms.\n"
        "${NAME} and ${NAME:-DEFAULT} are read at each start in --env, --user, --cwd, --ready, --health,\n"
        "--schedule, --log, --env-file and --pid-file.\nExits 1 if NAME is taken.",
    .run = run,
};

}  // namespace senary::commands
