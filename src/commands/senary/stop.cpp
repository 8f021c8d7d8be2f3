#include "senary/commands/catalog.hpp"
#include "senary/commands/service_options.hpp"

namespace senary::commands {

constinit const Command senary_stop{
    .name = "senary stop",
    .group = services_group,
    .summary = "Stop services and what depends on them, and wait",
    .operands = "NAME...",
    .least_operands = 1,
    .most_operands = unlimited,
    .completes = Completes::services,
    .options = switching_options,
    .run = [](const Invocation& call) { return run_switch(call, {.verb = rc::Request::Verb::stop}); },
};

}  // namespace senary::commands
