#pragma once

#include "senary/sandbox/task.hpp"
#include "senary/sandbox/volume.hpp"
#include "senary/sys/environment.hpp"
#include "senary/sys/files.hpp"

namespace senary::sandbox {

struct Dialect {
  bool is_podman = false;
  bool is_rootless = false;
  /// podman runs on another machine, or behind a socket, and lacks some options.
  bool is_remote = false;
};

inline constexpr const char* workspace = "/workspace";
inline constexpr const char* mounted_senary = "/command/senary";

/// A user other than root whom the image, or `--user` among the engine's arguments, names.
struct ImageUser {
  Owner owner;
  std::string home;
  /// Whether `home` gets a mount of its own, as /root has.
  bool mounts_home = false;
};

/// How an image makes its container depart from the plain profile.
struct ImageNeeds {
  /// It names a user other than root, even if `user` could not be looked up.
  bool is_unprivileged = false;
  std::optional<ImageUser> user = {};
  /// The entry point is s6-overlay's, which has to be PID 1 and executes files in /run.
  bool own_init = false;
  /// What is to run `sleep infinity`, and whether the engine has to be told.
  Strings entry_point = {};
  bool replaces_entry_point = false;
};

/// What the host's settings would have the engine add to a container.
struct HostAdditions {
  /// Each variable, with the image's own value for it or an empty one.
  Environment variables = {};
  /// Where volumes and devices would be.
  Strings paths = {};
  bool shares_network = false;
  bool keeps_groups = false;
};

/// The options of a container. Paths are absolute; a limit of 0 and an empty string mean none.
struct Settings {
  std::string image;
  Task task;
  bool fresh = false;
  bool ephemeral = false;
  std::string cpus = {};
  unsigned memory_mb = 0;
  unsigned disk_mb = 0;
  bool no_network = false;
  /// The ids of --as-host-user.
  std::optional<Owner> user = {};
  /// The task's directory on the host.
  std::string kept_files = {};
  /// The directory of --mount-cwd.
  std::string working_directory = {};
  std::vector<Volume> volumes = {};
  /// The volumes that bring senary to `mounted_senary`. With none, the container is not supervised.
  std::vector<Volume> supervisor = {};
  /// An /etc/hosts that names only the container, if one is installed.
  std::string hosts_file = {};
  Environment variables = {};
  Strings engine_arguments = {};
  /// What gives those their meaning: files and values of variables, and the directory of relative paths.
  Strings engine_inputs = {};

  // What the engine has told of the image and the host.
  ImageNeeds needs = {};
  HostAdditions additions = {};
  bool has_no_quotas = false;

  /// Whom the container runs as, unless that is root by default.
  std::optional<Owner> unprivileged_owner() const { return !user && needs.user ? needs.user->owner : user; }

  /// The last value of an option among `engine_arguments`. `spellings` are its names, separated by blanks.
  std::optional<std::string> engine_option(std::string_view spellings) const;
  /// Whether `engine_arguments` have a path or a name, alone or as a field of a value.
  bool engine_mentions(const std::string& word) const;
};

inline void append(Strings& to, const Strings& more) { to.insert(to.end(), more.begin(), more.end()); }

}  // namespace senary::sandbox
