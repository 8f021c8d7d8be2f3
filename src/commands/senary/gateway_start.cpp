#include "senary/commands/catalog.hpp"
#include "senary/commands/gateway_options.hpp"

namespace senary::commands {

constinit const Command senary_gateway_start{
    .name = "senary gateway start",
    .group = gateway_group,
    .summary = "Start gateways, now and at later boots",
    .operands = "NAME... | --all",
    .most_operands = unlimited,
    .completes = Completes::profiles,
    .options = start_options,
    .details =
        "Registers a profile that has no slot. Fails, showing the end of the log, unless the gateway is\nstill up "
        "after 500 ms.",
    .run = [](const Invocation& call) { return run_switch(call, hermes::Switch::start); },
};

}  // namespace senary::commands
