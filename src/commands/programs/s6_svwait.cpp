#include "senary/commands/catalog.hpp"
#include "senary/commands/waiting_command.hpp"

namespace senary::commands {

constinit const Command s6_svwait{
    .name = "s6-svwait",
    .summary = "Wait until services reach a state",
    .operands = "SERVICEDIR...",
    .most_operands = unlimited,
    .completes = Completes::service_paths,
    .options = waiting_options,
    .details = waiting_exit_codes,
    .run = [](const Invocation& call) -> Result<int> {
      const WaitRequest request = TRY(WaitRequest::from(call));
      return act_and_wait(call.operands, request);
    },
};

}  // namespace senary::commands
