#include "senary/commands/running_spec.hpp"

#include <unistd.h>

#include "senary/account/identity.hpp"
#include "senary/container/run_directory.hpp"
#include "senary/definitions/loading.hpp"
#include "senary/launch/instances.hpp"
#include "senary/launch/spec_script.hpp"
#include "senary/launch/surroundings.hpp"
#include "senary/rc/live.hpp"

namespace senary::commands {
namespace {

/// The definitions are as the running container has them, or else as they are written.
Result<definitions::Definition> find_definition(const std::string& name) {
  auto live = rc::Live::open(run_path("s6-rc"));
  if (!live && !live.failed_with(ENOENT)) return live.error();
  definitions::Findings ignored;
  const bool is_live = live && live->graph().names.contains(name);
  const rc::Graph graph =
      is_live ? live->graph() : build_graph(read_definitions(definitions::sources_of_image(""), ignored), ignored);
  TRY(graph.select({name}));
  for (const std::string& candidate : {name, name + "@1"}) {
    if (const auto service = graph.find(candidate)) return graph.services[*service].definition;
  }
  return failure(EINVAL, "{} is a bundle; name one service", name);
}

Result<> check_caller(const launch::ServiceSpec& written) {
  // In a container that does not start as root, every service runs as the same user.
  if (launch::is_root() || inspect(cwd, run_path("s6-rc")).ignoring_error().st_uid == geteuid()) return {};
  const std::string user = TRY(resolve(written)).user;
  if (!user.empty() && TRY(resolve_service_user(user)).uid == geteuid()) return {};
  return failure(EACCES, "{} runs as {}, whom only root can become", written.name, user.empty() ? "root" : user);
}

}  // namespace

Result<RunningSpec> find_running_spec(const std::string& name) {
  const definitions::Definition definition = TRY(find_definition(name));
  const bool is_copy = definition.name != base_name(definition.dir);
  unsetenv(launch::instance_variable);
  if (is_copy) setenv(launch::instance_variable, definition.name.substr(definition.name.rfind('@') + 1).c_str(), 1);
  RunningSpec found{.spec = {.name = name}, .live_dir = run_path("s6-rc/servicedirs/" + definition.name)};
  std::string path = text("{}/run{}", found.live_dir, is_copy ? launch::instance_script_suffix : "");
  if (!exists(cwd, path) || !definitions::refuse_foreign_file(path)) {
    found.live_dir.clear();
    path = definition.dir + "/run";
    if (definition.is_added) TRY(definitions::refuse_foreign_file(path));
  }
  if (!definition.is_added || !TRY(load_spec_script(path, "run", found.spec)) || found.spec.command.empty())
    return failure(EINVAL, "{} is not a service that senary add has made, so how it runs is not known", name);
  TRY(check_caller(found.spec));
  return found;
}

}  // namespace senary::commands
