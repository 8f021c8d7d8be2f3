#include <unistd.h>

#include "senary/commands/catalog.hpp"
#include "senary/log/relay.hpp"

namespace senary::commands {

constinit const Command senary_relay_output{
    .name = "senary relay-output",
    .summary = "Label the output of services, as /init does for SENARY_LOG_PREFIX",
    .operands = "DIR",
    .least_operands = 1,
    .most_operands = 1,
    .details = "Only /init runs this. It gets the services' pipes on stdin, and keeps recent lines in DIR.",
    .run = [](const Invocation& call) -> Result<int> {
      TRY(log::run_relay(STDIN_FILENO, call.operands[0]));
      return 0;
    },
};

}  // namespace senary::commands
