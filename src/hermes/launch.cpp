#include "senary/hermes/launch.hpp"

#include <unistd.h>

#include "senary/account/privileges.hpp"
#include "senary/hermes/profiles.hpp"
#include "senary/hermes/search_path.hpp"
#include "senary/hermes/slot_content.hpp"
#include "senary/protocol/run_directory.hpp"
#include "senary/sys/directory.hpp"
#include "senary/sys/exec.hpp"
#include "senary/sys/lock.hpp"
#include "senary/sys/report.hpp"

namespace senary::hermes {
namespace {

constexpr const char* hermes_programs = "/opt/hermes/.venv/bin";
/// Above the descriptors that a shell script may redirect.
constexpr int least_lock_descriptor = 10;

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

/// The lock lasts until the gateway exits: exec keeps it, and no child inherits it.
Result<> hold_profile(const std::string& profile, const std::string& profile_dir) {
  const std::string path = text("{}/{}", profile_dir, gateway_lock);
  const auto go_without = [&](const Error& error) {
    report::warning("{}; nothing keeps another container from running gateway {} too", error.message, profile);
    return Result<>();
  };
  for (;;) {
    auto opened = open_regular(cwd, path, O_RDWR | O_CREAT, Links::refuse, 0600);
    if (is_absent(opened)) return {};
    if (opened.failed_with(EROFS) || (!opened && !exists(cwd, path, Links::refuse))) return go_without(opened.error());
    // The first descriptor is closed before locking, because closing any would drop the lock.
    Fd lock = TRY(duplicate(Fd(TRY(std::move(opened))), least_lock_descriptor));
    auto locked = lock_for_process(lock, LockKind::exclusive, now(), path);
    if (locked.failed_with(EBUSY)) {
      report::warning("gateway {} is waiting: another container on this volume runs it and holds the lock {}", profile,
                      path);
      locked = lock_for_process(lock, LockKind::exclusive, never, path);
    }
    if (locked.failed_with(ENOLCK) || locked.failed_with(ENOTSUP)) return go_without(locked.error());
    TRY(locked);
    // The profile may have been deleted and made again during the wait.
    const auto named = inspect(cwd, path);
    if (!named || FileId::of(*named) != FileId::of(TRY(inspect(lock)))) continue;
    if (fcntl(lock.release(), F_SETFD, 0) != 0) return os_error("keep the lock {}", path);
    return {};
  }
}

}  // namespace

Result<Environment> prepare_gateway() {
  Environment environment = TRY(with_container_environment());
  const Identity user = TRY(become_service_user(cwd, environment));
  const std::string home = TRY(read_slot_data(cwd, "home"));
  const std::string profile = TRY(read_slot_data(cwd, "profile"));
  if (profile == default_profile) best_effort(make_directories(cwd, home));
  // Before stderr goes to the logger, which cannot run while the other container's logger does.
  TRY(hold_profile(profile, profile_directory(home, profile)));
  if (dup2(STDOUT_FILENO, STDERR_FILENO) < 0) return os_error("send stderr to the logger");

  restore_user_path(environment);
  environment.set("HERMES_HOME", home);
  TRY(load_variables(environment, cwd, "env", verbatim));
  describe_identity(user, environment);
  for (const char* name : {"HOME", "PWD"}) environment.set(name, home);
  environment.set("HERMES_S6_SUPERVISED_CHILD", "1");
  put_first_on_path(environment, hermes_programs);
  if (chdir(home.c_str()) != 0) return os_error("enter the home {}", home);
  return environment;
}

Result<Environment> prepare_logger() {
  Environment environment = TRY(with_container_environment());
  put_first_on_path(environment, dir_name(own_executable()) + ":/command:/usr/bin");
  const Fd slot = TRY(enter_directory(cwd, ".."));
  describe_identity(TRY(become_service_user(slot, environment)), environment);
  TRY(make_directories(cwd, dir_name(TRY(read_slot_data(slot, "logs")))));
  return environment;
}

}  // namespace senary::hermes
