#include "senary/commands/catalog.hpp"
#include "senary/commands/service_options.hpp"

namespace senary::commands {

constinit const Command senary_start{
    .name = "senary start",
    .group = services_group,
    .summary = "Start services and what they need, and wait",
    .operands = "NAME...",
    .least_operands = 1,
    .most_operands = unlimited,
    .completes = Completes::services,
    .options = switching_options,
    .details =
        "A service that does not announce readiness has started if it is still up after 500 ms.\nA failure shows how "
        "the service ended, and the end of its log.",
    .run = [](const Invocation& call) { return run_switch(call, {.verb = rc::Request::Verb::start}); },
};

}  // namespace senary::commands
