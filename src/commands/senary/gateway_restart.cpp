#include "senary/commands/catalog.hpp"
#include "senary/commands/gateway_options.hpp"

namespace senary::commands {

constinit const Command senary_gateway_restart{
    .name = "senary gateway restart",
    .group = gateway_group,
    .summary = "Stop gateways if they are up, then start them",
    .operands = "NAME... | --all",
    .most_operands = unlimited,
    .completes = Completes::profiles,
    .options = start_options,
    .details = "Fails, showing the end of the log, unless the gateway is still up after 500 ms.",
    .run = [](const Invocation& call) { return run_switch(call, hermes::Switch::restart); },
};

}  // namespace senary::commands
