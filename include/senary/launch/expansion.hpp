#pragma once

#include "senary/sys/environment.hpp"

/// `${NAME}` and `${NAME:-DEFAULT}` in the value of an option. `$${` stands for `${`, and any other dollar for itself.
namespace senary::launch {

inline bool has_variables(std::string_view value) { return value.find("${") != std::string_view::npos; }

/// What a variable gives is not expanded again. ENOENT names one that is not set and has no default, and EINVAL means
/// that the value is written wrongly. No message quotes the value.
Result<std::string> expand(std::string_view value, const Environment& variables);

/// The assignments, each NAME=VALUE, that `written` refers to directly or through one another.
Strings variables_behind(std::string written, const Strings& assignments);

}  // namespace senary::launch
