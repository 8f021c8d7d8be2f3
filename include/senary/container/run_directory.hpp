#pragma once

#include "senary/sys/environment.hpp"

namespace senary {

/// The scan directory of every command that is given none: $S6_PROFILE_GATEWAY_SCANDIR, else the one under `run_path`.
std::string default_scan_path();

inline constexpr const char* container_environment = "s6/container_environment";

/// Names the variables that senary set for a service's identity, so that `with-contenv` keeps them.
inline constexpr const char* identity_marker = "SENARY_IDENTITY";

/// Holds the image's PATH once a boot script has moved the directories that users can write to its end.
inline constexpr const char* user_path = "SENARY_USER_PATH";
/// The one account that gets that PATH back, since those directories are its own.
inline constexpr const char* user_path_owner = "SENARY_USER_PATH_OWNER";

/// That reordered PATH, which from then on every script that senary starts as root gets.
std::optional<std::string> guarded_path();

/// If this process runs as that account, puts those directories back in the image's order. What has been added around
/// them stays.
void restore_user_path(Environment& environment);

/// Whether S6_KEEP_ENV is set in this process.
bool keeps_environment();

/// This process's variables as `with-contenv` passes them on: PATH and senary's own, then the container's.
/// With S6_KEEP_ENV, or outside a container that has such a directory, they are unchanged.
Result<Environment> with_container_environment();

/// One variable of the container, from its directory if that is in use, else from this process.
Result<std::optional<std::string>> container_variable(const std::string& name);

/// Why a service whose `condition-env` names this variable is skipped; nothing if it is true.
Result<std::optional<std::string>> unmet_condition(const std::string& name);

}  // namespace senary
