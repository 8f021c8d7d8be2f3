#pragma once

#include "senary/sys/fd.hpp"

namespace senary::hermes {

inline constexpr const char* default_profile = "default";
inline constexpr size_t longest_name = 200;
/// In the home's logs/. Every container that has reconciled the home has written to it.
inline constexpr const char* boot_log = "container-boot.log";

/// EINVAL unless it matches `[a-z0-9][a-z0-9_-]*` and has at most 200 bytes.
Result<> check_profile_name(std::string_view name);

std::string profile_directory(const std::string& home, std::string_view name);
std::string log_directory(const std::string& home, std::string_view name);

/// False only if the profile is certainly absent; an error if that cannot be told.
Result<bool> profile_exists(const std::string& home, std::string_view name);

/// The profile that `hermes profile use` has chosen, else `default`.
std::string active_profile(const std::string& home);

/// Opens a profile's directory once other writers have had their turn, which lasts until it is closed.
Result<Fd> open_for_writing(const std::string& profile_dir);

}  // namespace senary::hermes
