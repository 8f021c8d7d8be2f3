#pragma once

#include "senary/sys/strings.hpp"

namespace senary {

/// Where Debian keeps execline's programs. It is not on the usual PATH.
inline constexpr const char* debian_execline = "/usr/lib/execline/bin";

/// The command in an `up` or `down` file, a check or a log processor: words, double quotes, backslashes and `#`
/// comments, as execline reads them. Text with `{ }` blocks becomes a call of execlineb. No words means that there is
/// nothing to do.
Result<Strings> parse_command_line(std::string_view content);

/// The same, but text that names a program in `debian_execline` goes to execlineb too, which puts those on PATH.
Result<Strings> resolve_command_line(std::string_view content);

}  // namespace senary
