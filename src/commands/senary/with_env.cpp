#include <algorithm>

#include "senary/commands/catalog.hpp"
#include "senary/launch/secrets.hpp"
#include "senary/launch/surroundings.hpp"

namespace senary::commands {
namespace {

constexpr auto options = std::to_array<Option>({
    {0, "secret", "NAME", "Set this variable from a secret; may be repeated"},
    {0, "file", "FILE", "Set the variables of this .env file; may be repeated"},
    {0, "workdir", nullptr, "First go to the container's working directory"},
});

Result<int> run(const Invocation& call) {
  const Strings secrets = call.values("secret");
  if (!std::all_of(secrets.begin(), secrets.end(), is_variable_name))
    return usage_error("--secret needs only the name of a variable: letters, digits and _, with no digit first");
  const std::string directory = call.has("workdir") ? TRY(launch::enter_working_directory()) : "";
  Environment environment = Environment::current();
  TRY(launch::load_files_and_secrets(environment, call.values("file"), secrets, directory));
  return chain_load(call.operands, &environment);
}

}  // namespace

constinit const Command senary_with_env{
    .name = "senary with-env",
    .group = "In run scripts",
    .summary = "Run a program with secrets and the variables of .env files",
    .operands = "-- PROGRAM [ARGUMENT]...",
    .least_operands = 1,
    .most_operands = unlimited,
    .completes = Completes::programs,
    .options = options,
    .details =
        "The secret NAME comes from the file that NAME_FILE names, else from /run/secrets/NAME, else from its\n"
        "lower-case name there, else it must be set already. The files are read first, and replace what is set.",
    .run = run,
};

}  // namespace senary::commands
