#pragma once

#include "senary/sys/environment.hpp"

namespace senary::launch {

inline constexpr size_t largest_env_file = size_t{1} << 20U;

/// Whether the kernel would pass this variable to a program. It takes 128 KiB, the name included.
bool fits_environment(std::string_view name, std::string_view value);

struct Assignment {
  std::string name;
  std::string value;
  /// The variables that were looked up to make the value.
  Strings references = {};
};

struct EnvFile {
  /// In the order of the file.
  std::vector<Assignment> assignments = {};
  /// What may not mean what its writer thinks, each with its line.
  Strings warnings = {};
};

/// Reads a `.env` file. `${NAME}` is looked up in the earlier lines, and then in `outer`. A message names `file` and a
/// line, and never quotes a value. ENOENT means that the file needs a variable which `outer` lacks.
Result<EnvFile> parse_env_file(std::string_view content, std::string_view file, const Environment& outer);

}  // namespace senary::launch
