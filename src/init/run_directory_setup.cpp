#include "senary/init/run_directory_setup.hpp"

#include <unistd.h>

#include "senary/protocol/boot_state.hpp"
#include "senary/protocol/run_directory.hpp"
#include "senary/sys/directory.hpp"
#include "senary/sys/lock.hpp"
#include "senary/sys/report.hpp"
#include "senary/sys/trust.hpp"

namespace senary::init {
namespace {

constexpr const char* results_directory = "s6-linux-init-container-results";
constexpr const char* remedy =
    "mount a tmpfs there that this user can write, or set SENARY_RUN_DIR to another directory";

Error unusable(const std::string& path, const Error& cause) {
  std::string existing = path;
  while (!exists(cwd, existing) && existing != "/") existing = dir_name(existing);
  const FileInfo info = inspect(cwd, existing).ignoring_error();
  return failure(cause.code, "unable to keep state in {} as uid {} ({}); {} has owner uid {} and mode {:04o}; {}", path,
                 geteuid(), cause.message, existing, info.st_uid, info.st_mode & 07777U, remedy);
}

/// Opens the state directory, in which nobody else may be able to replace what we make.
Result<Fd> claim(const std::string& path) {
  const bool is_default = path == "/run";
  TRY(make_directories(cwd, path));
  if (!is_default) {
    const auto planter = influence_over(TRY(inspect(cwd, path, Links::refuse))).owner;
    const auto owner = planter ? planter : influence_over(TRY(inspect(cwd, path))).owner;
    if (owner) return failure(EPERM, "it belongs to uid {}, who could have planted anything there", *owner);
  }
  Fd dir = TRY(open_directory(cwd, path));
  if (faccessat(dir.get(), ".", W_OK | X_OK, 0) != 0 && errno == EROFS) return os_error("write there");
  const FileInfo info = TRY(inspect(dir));
  const Influence influence = influence_over(info);
  if (geteuid() == 0 && influence.owner) best_effort(set_owner(dir, {0, info.st_gid}, path));
  if (influence.shared || (info.st_mode & S_IWGRP) != 0)
    best_effort(set_mode(dir, (info.st_mode & 07777U) | S_ISVTX, path));
  return dir;
}

Result<> refuse_live_instance(FdView run) {
  const auto lock = open_regular(run, "service/.s6-svscan/lock", O_RDONLY);
  const bool is_live = lock ? is_locked(*lock).value_or(false)
                            : lock.failed_with(EACCES) && open_fifo(run, "service/.s6-svscan/control", O_WRONLY);
  if (!is_live) return {};
  return failure(EBUSY,
                 "another instance is already running on {}; set SENARY_RUN_DIR to give this one state of its own",
                 run_path());
}

/// A new, empty directory of ours in place of whatever has that name.
Result<Fd> fresh_directory(FdView run, const std::string& name) {
  auto made = make_directory(run, name, 0755);
  if (!made.failed_with(EEXIST)) return made;
  const bool is_ours = TRY(inspect(run, name, Links::refuse)).st_uid == geteuid();
  const auto removed = remove_tree(run, name);
  // A mount point can be emptied but not removed; another user's directory can at most be moved aside.
  if (removed.failed_with(EBUSY) && is_ours) return open_directory(run, name, Links::refuse);
  if (!removed && !rename_at(run, name, text(".{}.stale-{}", name, random_suffix(6))))
    return within(name + " is in the way", removed.error());
  return make_directory(run, name, 0755);
}

Result<> write_container_environment(FdView s6, const Environment& container) {
  const Fd dir = TRY(make_directory(s6, "container_environment", 0755));
  for (const auto& [name, value] : container.values()) {
    if (name.empty() || name[0] == '.' || name.find('/') != std::string::npos || name.size() > 255) {
      report::warning("the variable {} cannot be a file's name, so with-contenv will not pass it on", quote(name));
    } else {
      TRY(create_file(dir, name, encode_variable(value), 0644));
    }
  }
  return {};
}

Result<> populate(FdView run, const Environment& container, const Strings& command) {
  for (const char* name : {"service", "s6-rc", results_directory}) TRY(fresh_directory(run, name));
  best_effort(remove_tree(run, "uncaught-logs"));
  const Fd s6 = TRY(fresh_directory(run, "s6"));
  const Fd bin = TRY(make_directory(TRY(make_directory(s6, "basedir", 0755)), "bin", 0755));
  const std::string executable = own_executable();
  for (const char* name : {"halt", "poweroff", "reboot"}) TRY(make_link(executable, bin, name));
  if (!keeps_environment()) TRY(write_container_environment(s6, container));
  TRY(create_file(run, boot_state::command_file, pack_strings(command), 0644));
  TRY(create_file(run, boot_state::init_pid_file, text("{}\n", getpid()), 0644));
  TRY(boot_state::set_exit_code(0));
  return boot_state::set_phase(boot_state::Phase::booting);
}

void link_var_run() {
  // rmdir takes only an empty directory.
  if (!exists(cwd, "/var/run", Links::refuse) || rmdir("/var/run") == 0) {
    if (make_directories(cwd, "/var")) best_effort(make_link("/run", cwd, "/var/run"));
  }
}

}  // namespace

Result<Fd> prepare_run_directory(const Environment& container, const Strings& command) {
  const std::string path = run_path();
  auto run = claim(path);
  if (!run) return unusable(path, run.error());
  // Anyone who can read the directory can hold this lock, so the boot does not depend on getting it.
  best_effort(lock_directory(*run, now() + 1s, path));
  TRY(refuse_live_instance(*run));
  if (const auto populated = populate(*run, container, command); !populated) return unusable(path, populated.error());
  if (path == "/run") link_var_run();
  return run;
}

}  // namespace senary::init
