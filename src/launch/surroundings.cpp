#include "senary/launch/surroundings.hpp"

#include <unistd.h>

#include <climits>

#include "senary/container/run_directory.hpp"
#include "senary/launch/secrets.hpp"
#include "senary/sys/directory.hpp"
#include "senary/sys/trust.hpp"

namespace senary::launch {
namespace {

/// Who else has a say in where `path` leads, as far as it exists.
Result<OtherWriters> other_writers_on(std::string path) {
  while (!exists(cwd, path, Links::refuse)) path = dir_name(path);
  return TRY(trace_path(cwd, path)).writers;
}

}  // namespace

Result<std::string> working_directory() {
  auto path = read_file(cwd, run_path("s6/workdir"), PATH_MAX);
  if (path.failed_with(ENOENT)) return {};
  if (!path) return path.error();
  if (path->ends_with('\n')) path->pop_back();
  return path;
}

Result<std::string> enter_working_directory() {
  std::string path = TRY(working_directory());
  if (!path.empty() && chdir(path.c_str()) != 0) return os_error("enter the working directory {}", path);
  return path;
}

Result<std::optional<Identity>> user_to_become(const std::string& who) {
  if (who.empty() || !is_root()) return std::optional<Identity>();
  Identity user = TRY(resolve_service_user(who));
  if (user.uid == 0 && user.name != "root") return failure(EPERM, "{} has uid 0; give it another", quote(who));
  return std::optional(std::move(user));
}

Result<Environment> enter_surroundings(const ServiceSpec& spec, const std::optional<Identity>& user) {
  Environment environment = TRY(with_container_environment());
  // As under Docker, a user may run in the container's working directory without the right to enter it.
  const std::string directory = spec.directory.empty() ? TRY(enter_working_directory()) : spec.directory;
  // The files come after this, so that they may set HOME or refer to it.
  if (user) describe_identity(*user, environment);
  Withheld withheld;
  TRY(load_files_and_secrets(environment, withheld, spec.env_files, spec.secrets, directory));
  if (user) TRY(become(*user, {.keep_groups = is_true(environment.get("SENARY_KEEP_GROUPS").value_or(""))}));
  if (is_root() && !withheld.file.empty()) return withheld.refusal(spec.command.empty() ? "it" : spec.command[0]);
  environment.update(withheld.variables);
  if (!spec.directory.empty() && chdir(directory.c_str()) != 0) return os_error("enter {}", directory);
  return environment;
}

Result<> prepare_log_directory(std::string dir, const std::string& who) {
  while (dir.size() > 1 && dir.ends_with('/')) dir.pop_back();
  std::optional<Identity> user;
  if (geteuid() == 0) {
    if (!who.empty()) user = TRY(resolve_service_user(who));
    const OtherWriters writers = TRY(other_writers_on(dir));
    if (writers.owner && (!user || user->uid != *writers.owner)) user = TRY(identity_of(*writers.owner));
    if (writers.shared && !user) user = TRY(identity_of_nobody());
    if (writers.any()) TRY(become(*std::exchange(user, std::nullopt)));
  }
  if (exists(cwd, dir)) return {};
  TRY(make_directories(cwd, dir_name(dir)));
  const Fd made = TRY(make_directory(cwd, dir, 0700));
  if (!user) return {};
  TRY(set_owner(made, {.uid = user->uid, .gid = user->gid}, dir));
  return become(*user);
}

}  // namespace senary::launch
