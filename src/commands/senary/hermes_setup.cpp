#include <unistd.h>

#include "senary/account/changes.hpp"
#include "senary/commands/catalog.hpp"
#include "senary/hermes/account_ids.hpp"
#include "senary/hermes/deployment.hpp"
#include "senary/hermes/scan_directory.hpp"
#include "senary/hermes/volume.hpp"

namespace senary::commands {
namespace {

using hermes::service_user;

/// Returns the account as it was, if ids are asked for.
Result<std::optional<Identity>> remap() {
  const NewIds ids = TRY(hermes::requested_ids());
  if (!ids.uid && !ids.gid) return {};
  const auto before = resolve_identity(service_user);
  TRY(hermes::remap_account(service_user, ids));
  return std::optional(TRY(before));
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

Result<> prepare_volume(const std::optional<Identity>& before) {
  const std::string home = TRY(hermes::find_home());
  if (geteuid() != 0) {
    hermes::make_volume_directories(home);
    return {};
  }
  const Identity user = TRY(resolve_identity(service_user));
  if (before) hermes::take_files_along(home, user, *before);
  hermes::repair_volume(home, user);
  return {};
}

Result<> prepare_slots() {
  return hermes::prepare_scan_directory(hermes::identify_release(), TRY(resolve_identity(service_user)));
}

Result<int> run(const Invocation& /*call*/) {
  auto before = remap();
  if (!before && geteuid() == 0) return before.error();
  report::check(before);
  join_docker_group();
  report::check(prepare_volume(std::move(before).ignoring_error()));
  report::check(prepare_slots());
  return 0;
}

}  // namespace

constinit const Command senary_hermes_setup{
    .name = "senary hermes setup",
    .summary = "Prepare the hermes account and its volume at boot",
    .details =
        "Remaps the account with its files, adds it to the Docker socket's group, repairs the owners in\n"
        "$HERMES_HOME, and makes the directory of a scanner that Hermes runs itself.\n"
        "Exits 1 only if root's remap fails; other problems are warnings.",
    .run = run,
};

}  // namespace senary::commands
