#include "senary/commands/catalog.hpp"
#include "senary/commands/service_options.hpp"

namespace senary::commands {
namespace {

constexpr auto options =
    std::to_array<Option>({{0, "only", nullptr, "Leave what depends on them running"}, timeout_option, scandir_option});

}  // namespace

constinit const Command senary_restart{
    .name = "senary restart",
    .group = services_group,
    .summary = "Stop services, then start them again",
    .operands = "NAME...",
    .least_operands = 1,
    .most_operands = unlimited,
    .completes = Completes::services,
    .options = options,
    .details = "They end up running whatever their finish script says, and so does what depended on them.",
    .run =
        [](const Invocation& call) {
          return run_switch(call, {.verb = rc::Request::Verb::restart, .spares_dependants = call.has("only")});
        },
};

}  // namespace senary::commands
