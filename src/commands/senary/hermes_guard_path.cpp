#include <unistd.h>

#include "senary/commands/catalog.hpp"
#include "senary/hermes/deployment.hpp"
#include "senary/hermes/search_path.hpp"

namespace senary::commands {
namespace {

Result<int> run(const Invocation& /*call*/) {
  if (geteuid() == 0) TRY(hermes::guard_container_path(TRY(hermes::find_home())));
  return 0;
}

}  // namespace

constinit const Command senary_hermes_guard_path{
    .name = "senary hermes guard-path",
    .summary = "Move the service user's directories to the end of the container's PATH",
    .details =
        "For the Hermes image's first boot script. SENARY_USER_PATH keeps the original, which with-contenv and\n"
        "the commands that drop root restore for hermes. Run by anyone but root, it does nothing.",
    .run = run,
};

}  // namespace senary::commands
