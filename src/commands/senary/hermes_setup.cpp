#include <unistd.h>

#include "senary/account/changes.hpp"
#include "senary/commands/catalog.hpp"
#include "senary/hermes/account_ids.hpp"
#include "senary/hermes/deployment.hpp"
#include "senary/hermes/volume.hpp"

namespace senary::commands {
namespace {

constexpr const char* service_user = "hermes";

Result<> remap() {
  const NewIds ids = TRY(hermes::requested_ids());
  return ids.uid || ids.gid ? hermes::remap_account(service_user, ids) : Result<>();
}

void join_docker_group() {
  for (const char* path : {"/var/run/docker.sock", "/run/docker.sock"}) {
    const FileInfo info = inspect(cwd, path).ignoring_error();
    if (!S_ISSOCK(info.st_mode)) continue;
    if (geteuid() == 0) {
      report::check(join_group_of(service_user, path));
    } else if (access(path, W_OK) != 0) {
      report::warning("joining the group of {} needs root; start the container with --group-add {}", path, info.st_gid);
    }
    return;
  }
}

Result<> prepare_volume() {
  const std::string home = TRY(hermes::find_home());
  if (geteuid() == 0) {
    hermes::repair_volume(home, TRY(resolve_identity(service_user)));
  } else {
    hermes::make_volume_directories(home);
  }
  return {};
}

Result<int> run(const Invocation& /*call*/) {
  const auto remapped = remap();
  if (!remapped && geteuid() == 0) return remapped.error();
  report::check(remapped);
  join_docker_group();
  report::check(prepare_volume());
  return 0;
}

}  // namespace

constinit const Command senary_hermes_setup{
    .name = "senary hermes setup",
    .summary = "Prepare the hermes account and its volume at boot",
    .details =
        "Remaps the account, adds it to the Docker socket's group and repairs the owners in $HERMES_HOME.\n"
        "Exits 1 only if root's remap fails; other problems are warnings.",
    .run = run,
};

}  // namespace senary::commands
