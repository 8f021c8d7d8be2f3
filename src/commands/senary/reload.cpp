#include "senary/commands/catalog.hpp"
#include "senary/commands/service_options.hpp"
#include "senary/operations/reloading.hpp"

namespace senary::commands {

constinit const Command senary_reload{
    .name = "senary reload",
    .group = services_group,
    .summary = "Have services read their configuration again",
    .operands = "NAME...",
    .least_operands = 1,
    .most_operands = unlimited,
    .completes = Completes::services,
    .options = switching_options,
    .details =
        "A longrun gets its reload-signal, by default SIGHUP. A oneshot's reload is run and waited for.\n"
        "SENARY_RELOAD_ON_HUP=NAME,NAME does this when the container gets SIGHUP.",
    .run = [](const Invocation& call) -> Result<int> {
      const Instant deadline = TRY(deadline_of(call));
      auto list = TRY(operations::ServiceList::open(call.value("scandir")));
      return reload_services(list, call.operands, deadline);
    },
};

}  // namespace senary::commands
