#include "senary/account/privileges.hpp"
#include "senary/commands/catalog.hpp"
#include "senary/container/run_directory.hpp"

namespace senary::commands {
namespace {

/// Scripts look for s6's words, "unknown user: NAME".
Error unknown_name(const std::string& who) {
  const size_t colon = who.find(':');
  const std::string user = who.substr(0, colon);
  if (colon != std::string::npos && (parse_id(user) || AccountFiles().account(user))) {
    return failure(ENOENT, "unknown group: {} (it is not in /etc/group)", who.substr(colon + 1));
  }
  if (parse_id(user)) return failure(ENOENT, "unknown user: {0} (name a group too, as in {0}:{0})", user);
  return failure(ENOENT, "unknown user: {} (it is not in /etc/passwd)", user);
}

Result<int> run(const Invocation& call) {
  if (const std::string& who = call.operands[0]; !who.empty()) {
    const auto identity = resolve_identity(who);
    if (identity.failed_with(ENOENT)) return fail(1, unknown_name(who));
    if (identity.failed_with(damaged_entry)) return fail(1, identity.error());
    if (identity.failed_with(EINVAL)) return fail(100, identity.error());
    TRY(become(TRY(identity), {.keep_groups = wants_groups_kept()}));
  }
  if (variable(user_path).empty()) return chain_load(call.operands_from(1));
  Environment environment = Environment::current();
  restore_user_path(environment);
  return chain_load(call.operands_from(1), &environment);
}

}  // namespace

constinit const Command s6_setuidgid{
    .name = "s6-setuidgid",
    .summary = "Run a program as another user",
    .operands = "ACCOUNT|USER:GROUP PROGRAM [ARGUMENT]...",
    .least_operands = 2,
    .most_operands = unlimited,
    .completes = Completes::users,
    .details =
        "ACCOUNT brings its groups from /etc/group. USER:GROUP, names or numbers, brings no others.\n"
        "An empty ACCOUNT changes nothing. The environment is left alone, and no capability is kept.\n"
        "With SENARY_KEEP_GROUPS=1, inherited groups other than 0 are kept too.\n"
        "Exits 1 if a name is unknown, 100 if an id is invalid and 111 if the change is refused.",
    .run = run,
};

}  // namespace senary::commands
