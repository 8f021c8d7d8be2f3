#include "senary/init/run_directory_setup.hpp"

#include <unistd.h>

#include <algorithm>

#include "senary/container/boot_state.hpp"
#include "senary/container/run_directory.hpp"
#include "senary/container/run_guard.hpp"
#include "senary/sys/directory.hpp"
#include "senary/sys/lock.hpp"
#include "senary/sys/report.hpp"
#include "senary/sys/spawn.hpp"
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
    const auto planter = other_writers_of(TRY(inspect(cwd, path, Links::refuse))).owner;
    const auto owner = planter ? planter : other_writers_of(TRY(inspect(cwd, path))).owner;
    if (owner) return failure(EPERM, "it belongs to uid {}, who could have planted anything there", *owner);
  }
  Fd dir = TRY(open_directory(cwd, path));
  if (faccessat(dir.get(), ".", W_OK | X_OK, 0) != 0 && errno == EROFS) return os_error("write there");
  const FileInfo info = TRY(inspect(dir));
  const OtherWriters writers = other_writers_of(info);
  if (geteuid() == 0 && writers.owner) best_effort(set_owner(dir, {0, info.st_gid}, path));
  if (writers.shared || (info.st_mode & S_IWGRP) != 0)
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

Result<> write_variables(FdView dir, const Environment& container, std::string (*encode)(std::string_view)) {
  for (const auto& [name, value] : container.values()) {
    if (!name.empty() && name[0] != '.' && name.find('/') == std::string::npos && name.size() <= 255) {
      TRY(create_file(dir, name, encode(value), 0644));
    } else if (!keeps_environment()) {
      report::warning("the variable {} cannot be a file's name, so with-contenv will not pass it on", quote(name));
    }
  }
  return {};
}

Result<> populate(FdView run, const Environment& container, const Strings& command) {
  for (const char* name : {"service", "s6-rc", results_directory}) TRY(fresh_directory(run, name));
  best_effort(remove_tree(run, "uncaught-logs"));
  const Fd s6 = TRY(fresh_directory(run, "s6"));
  const Fd basedir = TRY(make_directory(s6, "basedir", 0755));
  const Fd bin = TRY(make_directory(basedir, "bin", 0755));
  const std::string executable = own_executable();
  for (const char* name : {"halt", "poweroff", "reboot", "shutdown"}) TRY(make_link(executable, bin, name));
  const Fd kept = TRY(make_directory(basedir, "env", 0755));
  if (keeps_environment()) {
    TRY(write_variables(kept, container, [](std::string_view value) { return text("{}\n", value); }));
  } else {
    TRY(write_variables(TRY(make_directory(s6, "container_environment", 0755)), container, encode_variable));
  }
  TRY(create_file(s6, "workdir", text("{}\n", real_path(".").value_or("/")), 0644));
  TRY(create_file(run, boot_state::command_file, pack_strings(command), 0644));
  TRY(create_file(run, boot_state::init_pid_file, text("{}\n", getpid()), 0644));
  TRY(boot_state::set_exit_code(0));
  TRY(boot_state::set_phase(boot_state::Phase::booting));
  return run_guard::begin();
}

/// If the helper is missing or refuses, the boot goes on to name the cause itself.
void ask_for_run(const std::string& command_dir) {
  const Fd nowhere = open_at(cwd, "/dev/null", O_WRONLY).ignoring_error();
  const auto helper = spawn({.arguments = {command_dir + "/s6-overlay-suexec"}, .redirections = {{nowhere.get(), 2}}});
  if (helper) wait_for_child(*helper);
}

bool holds_only_empty_directories(const std::string& dir) {
  const auto names = list_directory(cwd, dir);
  return names && std::all_of(names->begin(), names->end(), [&](const std::string& name) {
           const auto entry = open_directory(cwd, text("{}/{}", dir, name), Links::refuse);
           return entry && list_directory(*entry).value_or({""}).empty();
         });
}

/// Scripts expect /var/run to be /run. Nothing in it is deleted, and if it is read-only it stays as it is.
void link_var_run() {
  const std::string kept = "/var/run.image";
  const auto info = inspect(cwd, "/var/run", Links::refuse);
  // The directories that an image has made ready stay reachable, and keep their owners, from one boot to the next.
  const bool is_free =
      !info ||
      (S_ISDIR(info->st_mode) &&
       (rmdir("/var/run") == 0 || (holds_only_empty_directories("/var/run") && rename_at(cwd, "/var/run", kept))));
  if (is_free && make_directories(cwd, "/var")) best_effort(make_link("/run", cwd, "/var/run"));
  for (const auto& name : list_directory(cwd, kept).ignoring_error())
    best_effort(make_link(text("{}/{}", kept, name), cwd, "/run/" + name));
  if (is_free || !S_ISDIR(info->st_mode)) return;
  for (const std::string name : {"s6", "s6-rc", "service", results_directory})
    best_effort(make_link("/run/" + name, cwd, "/var/run/" + name));
}

}  // namespace

Result<Fd> claim_run_directory(const std::string& command_dir) {
  const std::string path = run_path();
  if (path == "/run" && geteuid() != 0 && access("/run", W_OK | X_OK) != 0 && errno == EACCES) ask_for_run(command_dir);
  auto run = claim(path);
  if (!run) return unusable(path, run.error());
  // Anyone who can read the directory can hold this lock, so the boot does not depend on getting it.
  best_effort(lock_directory(*run, now() + 1s, path));
  TRY(refuse_live_instance(*run));
  return run;
}

Result<> populate_run_directory(FdView run, const Environment& container, const Strings& command) {
  if (const auto populated = populate(run, container, command); !populated)
    return unusable(run_path(), populated.error());
  if (run_path() == "/run") link_var_run();
  return {};
}

}  // namespace senary::init
