#include "senary/account/changes.hpp"
#include "senary/commands/catalog.hpp"

namespace senary::commands {
namespace {

Result<int> run(const Invocation& call) {
  TRY(join_group_of(call.operands[0], call.operands[1]));
  return 0;
}

}  // namespace

constinit const Command senary_account_join{
    .name = "senary account join",
    .group = "Images and accounts",
    .summary = "Add a user to the group that owns a path",
    .operands = "USER PATH",
    .least_operands = 2,
    .most_operands = 2,
    .completes = Completes::users,
    .details =
        "If no group has the gid, hostdocker gets it. A missing PATH is ignored, and gid 0 is only warned of.\n"
        "If /etc is read-only, the membership is kept under /run, where only senary's commands see it.",
    .run = run,
};

}  // namespace senary::commands
