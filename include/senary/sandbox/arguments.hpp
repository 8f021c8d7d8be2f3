#pragma once

#include "senary/sandbox/task.hpp"
#include "senary/sandbox/volume.hpp"
#include "senary/sys/environment.hpp"
#include "senary/sys/files.hpp"

namespace senary::sandbox {

enum class Dialect { docker, podman, rootless_podman };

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
  std::optional<ImageUser> user = {};
  /// The entry point is s6-overlay's, which has to be PID 1 and executes files in /run.
  bool own_init = false;
  /// Replaces the image's entry point, unless it is empty.
  std::string entry_point = {};
};

/// The options of a container. Paths are absolute; a limit of 0 and an empty string mean none.
struct Settings {
  std::string image;
  Task task;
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
  Environment variables = {};
  Strings engine_arguments = {};
  ImageNeeds needs = {};

  /// Whom the container runs as, unless that is root by default.
  std::optional<Owner> unprivileged_owner() const { return !user && needs.user ? needs.user->owner : user; }
};

inline void append(Strings& to, const Strings& more) { to.insert(to.end(), more.begin(), more.end()); }

/// The last value of an option among `engine_arguments`. `spellings` are its names, separated by blanks.
std::optional<std::string> engine_option(const Settings& settings, std::string_view spellings);

/// A call of the engine that creates and starts a container.
struct Creation {
  Strings arguments;
  /// These are added to the engine's environment, where it finds the values for the names in the arguments.
  Environment variables;
  /// The engine's stdin, which carries the variables that the engine would obey if they were in its environment.
  std::string input;
};

/// The directories of `kept_files` that are mounted.
std::vector<Volume> kept_volumes(const Settings& settings);

/// A digest of what the user has asked for. It leaves out the variables, whose values must leave no trace. Containers
/// store it, so a later release has to compute the same.
std::string settings_digest(const Settings& settings);

/// Makes no system call. No variable's value is among the arguments.
Result<Creation> plan_creation(const Settings& settings, Dialect dialect, const std::string& name,
                               const std::string& attempt = {});

}  // namespace senary::sandbox
