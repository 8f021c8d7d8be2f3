#include <unistd.h>

#include "senary/commands/catalog.hpp"
#include "senary/hermes/deployment.hpp"
#include "senary/hermes/search_path.hpp"

namespace senary::commands {
namespace {

Result<int> run(const Invocation& call) {
  Environment environment = Environment::current();
  const auto user = resolve_identity(hermes::service_user);
  // A caller that has chosen another HOME keeps it, as do the programs that Hermes gives a profile's own.
  if (user && user->uid == geteuid() && environment.get("HOME").value_or(user->home) == user->home)
    environment.set("HOME", TRY(hermes::find_home()));
  Strings arguments = call.operands;
  arguments.insert(arguments.begin(), text("{}/hermes", hermes::venv_programs));
  return chain_load(arguments, &environment);
}

}  // namespace

constinit const Command senary_hermes_cli{
    .name = "senary hermes cli",
    .summary = "Run hermes with the HOME that its gateways have",
    .operands = "[ARGUMENT]...",
    .most_operands = unlimited,
    .details =
        "For the Hermes image's /opt/hermes/bin/hermes. Only the account's own HOME is replaced, and only for hermes.",
    .run = run,
};

}  // namespace senary::commands
