#include "senary/commands/catalog.hpp"
#include "senary/launch/instances.hpp"
#include "senary/protocol/settings.hpp"

namespace senary::commands {
namespace {

Result<int> run(const Invocation& call) {
  Strings arguments = call.operands;
  const auto instance = launch::instance_of_starter(TRY(read_file(cwd, arguments[0], largest_setting)));
  if (!instance) return failure(EINVAL, "{} names no instance", arguments[0]);
  Environment environment = Environment::current();
  environment.set(launch::instance_variable, text("{}", *instance));
  arguments[0] += launch::instance_script_suffix;
  return chain_load(arguments, &environment);
}

}  // namespace

constinit const Command senary_start_instance{
    .name = "senary start-instance",
    .summary = "Run a script of one copy of a longrun; /init names it in that copy's #! lines",
    .operands = "STARTER [ARGUMENT]...",
    .least_operands = 1,
    .most_operands = unlimited,
    .raw_arguments = true,
    .run = run,
};

}  // namespace senary::commands
