#include <unistd.h>

#include "senary/account/privileges.hpp"
#include "senary/commands/catalog.hpp"
#include "senary/container/run_directory.hpp"
#include "senary/hermes/deployment.hpp"
#include "senary/hermes/search_path.hpp"
#include "senary/sys/exec.hpp"

namespace senary::commands {
namespace {

using hermes::venv_programs;

constexpr int cannot_drop = 126;

constexpr auto options = std::to_array<Option>({
    {0, "in-home", nullptr, "Make the home the working directory"},
});

Result<> drop_if_root(Environment& environment) {
  if (geteuid() != 0) return {};
  const Identity hermes = TRY(resolve_identity(hermes::service_user));
  if (hermes.uid == 0) return failure(EPERM, "the account hermes has uid 0; give it another");
  describe_identity(hermes, environment);
  return become(hermes, {.keep_groups = wants_groups_kept()});
}

/// Hermes's files belong to root and to `hermes`, so under any other uid it would fail later and less clearly.
Result<> check_caller() {
  if (geteuid() == 0) return {};
  if (const auto hermes = resolve_identity(hermes::service_user); hermes && hermes->uid == geteuid()) return {};
  return failure(EPERM,
                 "the container was started with --user {0}, which is neither root nor hermes; to have files belong "
                 "to that user, start it as root with -e HERMES_UID={0} -e HERMES_GID={1} (or PUID and PGID)",
                 geteuid(), getegid());
}

Result<int> run(const Invocation& call) {
  if (const auto allowed = check_caller(); !allowed) return fail(1, allowed.error());
  Environment environment = Environment::current();
  if (const auto dropped = drop_if_root(environment); !dropped) return fail(cannot_drop, dropped.error());
  restore_user_path(environment);
  const std::string home = TRY(hermes::find_home());
  environment.set("HOME", home);
  hermes::describe_venv(environment);
  const std::string directory = call.has("in-home") ? home : environment.get("HERMES_ORIG_CWD").value_or("");
  if (!directory.empty() && chdir(directory.c_str()) != 0) return os_error("enter {}", directory);
  const std::string path = text("{}:{}", venv_programs, environment.get("PATH").value_or(default_search_path));
  environment.set("PATH", path);

  Strings arguments = call.operands;
  if (arguments.empty() || !senary::find_program(arguments[0], path))
    arguments.insert(arguments.begin(), text("{}/hermes", venv_programs));
  Program program(arguments, {.environment = &environment, .shell_fallback = true});
  return chain_load(program);
}

}  // namespace

constinit const Command senary_hermes_run{
    .name = "senary hermes run",
    .summary = "Run a program, or else hermes with these arguments, as the service user",
    .operands = "[ARGUMENT]...",
    .most_operands = unlimited,
    .completes = Completes::programs,
    .options = options,
    .details = "For the Hermes image's own scripts. HOME is the home, and Hermes's programs come first on PATH.",
    .run = run,
};

}  // namespace senary::commands
