#include <unistd.h>

#include "senary/account/privileges.hpp"
#include "senary/commands/catalog.hpp"
#include "senary/hermes/search_path.hpp"
#include "senary/hermes/site.hpp"
#include "senary/sys/exec.hpp"

namespace senary::commands {
namespace {

constexpr const char* venv = "/opt/hermes/.venv/bin";
constexpr int cannot_drop = 126;

constexpr auto options = std::to_array<Option>({
    {0, "in-home", nullptr, "Make the home the working directory"},
});

Result<> drop_if_root(Environment& environment) {
  if (geteuid() != 0) return {};
  const Identity hermes = TRY(resolve_identity("hermes"));
  if (hermes.uid == 0) return failure(EPERM, "the account hermes has uid 0; give it another");
  describe_identity(hermes, environment);
  return become(hermes, {.keep_groups = wants_groups_kept()});
}

Result<int> run(const Invocation& call) {
  Environment environment = Environment::current();
  if (const auto dropped = drop_if_root(environment); !dropped) return fail(cannot_drop, dropped.error());
  hermes::restore_user_path(environment);
  const std::string home = TRY(hermes::find_home());
  environment.set("HOME", home);
  if (call.has("in-home") && chdir(home.c_str()) != 0) return os_error("enter {}", home);
  const std::string path = text("{}:{}", venv, environment.get("PATH").value_or(default_search_path));
  environment.set("PATH", path);

  Strings arguments = call.operands;
  if (arguments.empty() || !senary::find_program(arguments[0], path))
    arguments.insert(arguments.begin(), text("{}/hermes", venv));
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
