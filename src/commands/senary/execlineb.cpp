#include "senary/commands/catalog.hpp"
#include "senary/protocol/execline.hpp"

namespace senary::commands {

constinit const Command senary_execlineb{
    .name = "senary execlineb",
    .summary = "Run execline's execlineb",
    .operands = "[ARGUMENT]...",
    .most_operands = unlimited,
    .completes = Completes::files,
    .raw_arguments = true,
    .details = "Passes the arguments untouched to the execlineb beside senary, or else to the one on PATH.",
    .run = [](const Invocation& call) -> Result<int> {
      Strings from_path = call.operands;
      from_path.insert(from_path.begin(), "execlineb");
      return chain_load(own_execlineb(call.operands).value_or(from_path));
    },
};

}  // namespace senary::commands
