#include <sys/prctl.h>

#include <array>

#include "senary/account/privileges.hpp"
#include "senary/commands/catalog.hpp"
#include "senary/container/run_directory.hpp"
#include "senary/launch/secrets.hpp"
#include "senary/launch/surroundings.hpp"

namespace senary::commands {
namespace {

constexpr int cannot_drop = 126;

constexpr auto options = std::to_array<Option>({
    {0, "unless", "VAR", "Stay root if this variable is 1, true or yes"},
    {0, "keep-groups", nullptr, "Also keep inherited groups other than 0, as SENARY_KEEP_GROUPS=1 does"},
    {0, "cap", "NAME", "Keep this capability across exec; may be repeated"},
    {0, "no-new-privs", nullptr, "Let no later exec gain privileges"},
});

Result<DropOptions> drop_options(const Invocation& call) {
  DropOptions drop{.keep_groups = call.has("keep-groups") || wants_groups_kept()};
  for (const auto& name : call.values("cap")) {
    const auto capability = parse_capability(name);
    if (!capability) return usage_error("unknown capability {}; see capabilities(7)", quote(name));
    drop.capabilities.push_back(*capability);
  }
  return drop;
}

Result<> drop_to(const std::string& who, const DropOptions& drop, Environment& environment) {
  const auto user = TRY(launch::user_to_become(who));
  if (!user) return failure(EINVAL, "the user's name is empty");
  TRY(become(*user, drop));
  describe_identity(*user, environment);
  restore_user_path(environment);
  return {};
}

Result<int> run(const Invocation& call) {
  const DropOptions drop = TRY(drop_options(call));
  const auto unless = call.value("unless");
  if (unless && !is_variable_name(*unless)) return usage_error("--unless needs a variable, not {}", quote(*unless));
  const std::string& who = call.operands[0];
  Environment environment = Environment::current();
  if (launch::is_root() && !(unless && is_strictly_true(variable(unless->c_str())))) {
    if (const auto dropped = drop_to(who, drop, environment); !dropped) {
      return fail(cannot_drop,
                  failure(dropped.error().code, "{}; refusing to run {} as root: fix that, or start it with --user{}",
                          dropped.error().message, call.operands[1],
                          unless ? text(", or set {}=1 to stay root", *unless) : ""));
    }
  }
  if (call.has("no-new-privs") && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0)
    return fail(cannot_drop, os_error("forbid new privileges"));
  return chain_load(call.operands_from(1), &environment);
}

}  // namespace

constinit const Command senary_run_as{
    .name = "senary run-as",
    .group = "Images and accounts",
    .summary = "Run a program as a user, if the caller is root",
    .operands = "USER PROGRAM [ARGUMENT]...",
    .least_operands = 2,
    .most_operands = unlimited,
    .completes = Completes::programs,
    .options = options,
    .details =
        "Root becomes USER and sets HOME, USER and LOGNAME; anyone else runs PROGRAM as they are.\n"
        "Exits 126 if it cannot drop or cannot execute PROGRAM, and 127 if PROGRAM is not found.",
    .run = run,
};

}  // namespace senary::commands
