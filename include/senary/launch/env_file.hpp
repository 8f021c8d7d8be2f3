#pragma once

#include "senary/sys/environment.hpp"

namespace senary::launch {

inline constexpr size_t largest_env_file = size_t{1} << 20U;

/// Whether the kernel would pass this variable to a program. It takes 128 KiB, the name included.
bool fits_environment(std::string_view name, std::string_view value);

/// The variables of a `.env` file, in which nothing is expanded. An error names `file` and a line, and never quotes it.
Result<Environment> parse_env_file(std::string_view content, std::string_view file);

}  // namespace senary::launch
