#include "senary/commands/catalog.hpp"
#include "senary/commands/service_options.hpp"

namespace senary::commands {

constinit const Command senary_restart{
    .name = "senary restart",
    .group = services_group,
    .summary = "Stop services, then start them again",
    .operands = "NAME...",
    .least_operands = 1,
    .most_operands = unlimited,
    .completes = Completes::services,
    .options = switching_options,
    .details = "They end up running whatever their finish script says, and so does what depended on them.",
    .run = [](const Invocation& call) { return run_switch(call, {.verb = rc::Request::Verb::restart}); },
};

}  // namespace senary::commands
