#include "senary/commands/catalog.hpp"
#include "senary/commands/gateway_options.hpp"

namespace senary::commands {

constinit const Command senary_gateway_stop{
    .name = "senary gateway stop",
    .group = gateway_group,
    .summary = "Stop gateways, now and at later boots",
    .operands = "NAME... | --all",
    .most_operands = unlimited,
    .completes = Completes::profiles,
    .options = stop_options,
    .details = "Returns once each gateway and its process group are gone.",
    .run = [](const Invocation& call) { return run_switch(call, hermes::Switch::stop); },
};

}  // namespace senary::commands
