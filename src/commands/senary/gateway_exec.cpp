#include <unistd.h>

#include <array>

#include "senary/account/privileges.hpp"
#include "senary/commands/catalog.hpp"
#include "senary/container/run_directory.hpp"
#include "senary/hermes/profiles.hpp"
#include "senary/hermes/search_path.hpp"
#include "senary/hermes/slot_content.hpp"
#include "senary/hermes/takeover.hpp"
#include "senary/sys/directory.hpp"
#include "senary/sys/exec.hpp"

namespace senary::commands {
namespace {

using namespace hermes;

constexpr std::array options{Option{0, "log", nullptr, "Run the slot's logger, from its log/ directory"}};

Result<Identity> become_service_user(FdView slot, const Environment& environment) {
  const Identity user = TRY(resolve_identity(TRY(read_slot_data(slot, "user"))));
  TRY(become(user, {.keep_groups = is_true(environment.get("SENARY_KEEP_GROUPS").value_or(""))}));
  return user;
}

void put_first_on_path(Environment& environment, const std::string& directories) {
  std::string path = environment.get("PATH").value_or("");
  if (path.empty()) path = default_search_path;
  if (!(path + ':').starts_with(directories + ':')) path = text("{}:{}", directories, path);
  environment.set("PATH", path);
}

/// The working directory is a slot.
Result<int> run_gateway(const Strings& program) {
  Environment environment = TRY(with_container_environment());
  const Identity user = TRY(become_service_user(cwd, environment));
  const std::string home = TRY(read_slot_data(cwd, "home"));
  const std::string profile = TRY(read_slot_data(cwd, "profile"));
  if (profile == default_profile) best_effort(make_directories(cwd, home));
  // Until then stderr is the container's, since the log on the volume may be another container's.
  if (!TRY(claim_profile(TRY(ServiceDir::open(".")), home, profile))) return 0;
  if (dup2(STDOUT_FILENO, STDERR_FILENO) < 0) return os_error("send stderr to the logger");

  restore_user_path(environment);
  describe_venv(environment);
  environment.set("HERMES_HOME", home);
  TRY(load_variables(environment, cwd, "env", verbatim));
  describe_identity(user, environment);
  for (const char* name : {"HOME", "PWD"}) environment.set(name, home);
  for (const char* name : {"HERMES_S6_SUPERVISED_CHILD", "HERMES_SUPERVISED_CHILD"}) environment.set(name, "1");
  put_first_on_path(environment, venv_programs);
  if (chdir(home.c_str()) != 0) return os_error("enter the home {}", home);
  return chain_load(program, &environment);
}

/// The working directory is a slot's log/.
Result<int> run_logger(const Strings& program) {
  Environment environment = TRY(with_container_environment());
  put_first_on_path(environment, dir_name(own_executable()) + ":/command:/usr/bin");
  const ServiceDir slot = TRY(ServiceDir::open(".."));
  describe_identity(TRY(become_service_user(slot.fd(), environment)), environment);
  TRY(make_directories(cwd, dir_name(TRY(read_slot_data(slot.fd(), "logs")))));
  report::check(claim_log(slot));
  return chain_load(program, &environment);
}

Result<int> run(const Invocation& call) {
  return call.has("log") ? run_logger(call.operands) : run_gateway(call.operands);
}

}  // namespace

constinit const Command senary_gateway_exec{
    .name = "senary gateway exec",
    .summary = "Run a program as the gateway of the slot in the working directory",
    .operands = "PROG [ARGUMENT]...",
    .least_operands = 1,
    .most_operands = unlimited,
    .completes = Completes::programs,
    .options = options,
    .details =
        "For the scripts of a gateway template. It becomes the service user, waits for the profile's lock,\n"
        "loads the container's and the slot's variables, enters the home and sends stderr to the logger.",
    .run = run,
};

}  // namespace senary::commands
