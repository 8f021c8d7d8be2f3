#include <array>

#include "senary/commands/catalog.hpp"
#include "senary/hermes/account_ids.hpp"

namespace senary::commands {
namespace {

constexpr auto options = std::to_array<Option>({
    {0, "uid", "N", "The new uid (default: $HERMES_UID, else $PUID, else unchanged)"},
    {0, "gid", "N", "The new gid (default: $HERMES_GID, else $PGID, else unchanged)"},
});

Result<int> run(const Invocation& call) {
  TRY(hermes::remap_account(call.operands[0], TRY(hermes::requested_ids(call.value("uid"), call.value("gid")))));
  return 0;
}

}  // namespace

constinit const Command senary_account_remap{
    .name = "senary account remap",
    .group = "Images and accounts",
    .summary = "Change a user's uid and gid",
    .operands = "USER",
    .least_operands = 1,
    .most_operands = 1,
    .completes = Completes::users,
    .options = options,
    .details =
        "Ids start at 1, and another account's uid is refused. The group named USER moves to the new gid,\n"
        "unless a group has that gid. No file changes its owner; see senary account own.",
    .run = run,
};

}  // namespace senary::commands
