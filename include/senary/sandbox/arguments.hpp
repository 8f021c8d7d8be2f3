#pragma once

#include "senary/sandbox/task.hpp"
#include "senary/sandbox/volume.hpp"
#include "senary/sys/environment.hpp"
#include "senary/sys/files.hpp"

namespace senary::sandbox {

enum class Dialect { docker, podman, rootless_podman };

inline constexpr const char* workspace = "/workspace";
inline constexpr const char* mounted_senary = "/command/senary";

/// What a container is to be. Paths are absolute; a limit of 0 and an empty string mean none.
struct Settings {
  std::string image;
  Task task;
  bool ephemeral = false;
  std::string cpus = {};
  unsigned memory_mb = 0;
  unsigned disk_mb = 0;
  bool no_network = false;
  std::optional<Owner> user = {};
  /// The task's directory on the host.
  std::string kept_files = {};
  /// The directory of --mount-cwd.
  std::string working_directory = {};
  std::vector<Volume> volumes = {};
  /// What brings senary to `mounted_senary`. With none, the container is not supervised.
  std::vector<Volume> supervisor = {};
  Environment variables = {};
  Strings engine_arguments = {};
};

/// A call of the engine that creates and starts a container.
struct Creation {
  Strings arguments;
  /// To add to the engine's own variables, from which it takes those that the arguments name.
  Environment variables;
  /// For its stdin: the variables that the engine would itself obey.
  std::string input;
};

/// The directories of `kept_files` that are mounted.
std::vector<Volume> kept_volumes(const Settings& settings);

/// Changes with any setting apart from the variables, whose values are to leave no trace.
std::string settings_digest(const Settings& settings);

/// Makes no system call. No variable's value is among the arguments.
Result<Creation> plan_creation(const Settings& settings, Dialect dialect, const std::string& name,
                               const std::string& attempt = {});

}  // namespace senary::sandbox
