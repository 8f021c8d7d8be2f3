#pragma once

#include "senary/sys/environment.hpp"

namespace senary::hermes {

inline constexpr const char* default_profile = "default";
inline constexpr size_t longest_name = 200;

/// Held by the running gateway. Hermes has a `gateway.lock` of its own.
inline constexpr const char* gateway_lock = ".senary-gateway.lock";
inline constexpr const char* kept_variables_file = ".senary-gateway.env";

/// EINVAL unless it matches `[a-z0-9][a-z0-9_-]*` and has at most 200 bytes.
Result<> check_profile_name(std::string_view name);

std::string profile_directory(const std::string& home, std::string_view name);
std::string log_directory(const std::string& home, std::string_view name);

/// False only if the profile is certainly absent; an error if that cannot be told.
Result<bool> profile_exists(const std::string& home, std::string_view name);

/// Opens a profile's directory once other writers have had their turn, which lasts until it is closed.
Result<Fd> open_for_writing(const std::string& profile_dir);

/// The variables that `register --env` has kept for later boots.
Result<Environment> read_kept_variables(const std::string& profile_dir);
/// With no directory it does nothing.
Result<> keep_variables(const std::string& profile_dir, const Environment& variables);

/// Removes what names the processes of an earlier container, unless the gateway still runs in another.
Result<> remove_stale_files(const std::string& profile_dir);

}  // namespace senary::hermes
