#include "senary/account/identity.hpp"
#include "senary/account/owning.hpp"
#include "senary/commands/catalog.hpp"

namespace senary::commands {
namespace {

Result<int> run(const Invocation& call) {
  const auto user = resolve_identity(call.operands[0]);
  if (user.failed_with(ENOENT)) return failure(ENOENT, "{}; create it, or give UID:GID", user.error().message);
  if (!user) return user.error();
  int code = 0;
  for (const auto& path : call.operands_from(1)) {
    if (!chown_tree(path, {user->uid, user->gid})) code = 1;
  }
  return code;
}

}  // namespace

constinit const Command senary_account_own{
    .name = "senary account own",
    .group = "Images and accounts",
    .summary = "Give directory trees to a user",
    .operands = "USER PATH...",
    .least_operands = 2,
    .most_operands = unlimited,
    .completes = Completes::users,
    .details =
        "It follows no symbolic link, enters no mount below a PATH, and skips what is right already.\n"
        "Another user's file that has other hard links is left alone. It goes on after a problem, then exits 1.",
    .run = run,
};

}  // namespace senary::commands
