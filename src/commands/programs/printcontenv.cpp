#include "senary/commands/catalog.hpp"
#include "senary/container/run_directory.hpp"

namespace senary::commands {
namespace {

Result<int> run(const Invocation& call) {
  const auto value = TRY(container_variable(call.operands[0]));
  if (!value || (value->empty() && keeps_environment())) return 1;
  TRY(print(*value + '\n'));
  return 0;
}

}  // namespace

constinit const Command printcontenv{
    .name = "printcontenv",
    .summary = "Print one of the container's variables",
    .operands = "NAME",
    .least_operands = 1,
    .most_operands = unlimited,
    .details =
        "Reads /run/s6/container_environment. With S6_KEEP_ENV=1, or without that directory, it reads its\n"
        "own environment. Exits 1 if the variable is not set, or is empty under S6_KEEP_ENV.",
    .run = run,
};

}  // namespace senary::commands
