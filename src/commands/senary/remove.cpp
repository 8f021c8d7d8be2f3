#include "senary/commands/catalog.hpp"
#include "senary/commands/definition_options.hpp"
#include "senary/definitions/editing.hpp"

namespace senary::commands {
namespace {

constexpr std::array options{root_option};

}  // namespace

constinit const Command senary_remove{
    .name = "senary remove",
    .group = definitions_group,
    .summary = "Remove the definitions of services",
    .operands = "NAME...",
    .least_operands = 1,
    .most_operands = unlimited,
    .completes = Completes::services,
    .options = options,
    .details =
        "Their loggers and their entries in bundles and in --after go too, but no log does.\n"
        "Exits 1, and removes nothing, if another service needs one of them.",
    .run = [](const Invocation& call) -> Result<int> {
      const std::string root = TRY(root_of(call));
      return conclude_edit(definitions::remove_services(call.operands, root), root);
    },
};

}  // namespace senary::commands
