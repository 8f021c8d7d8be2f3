#pragma once

#include "senary/sys/strings.hpp"

namespace senary::rc {

/// The command that an `up` or `down` file holds: words, double quotes, backslashes and `#` comments, as execline
/// reads them. Text with `{ }` blocks becomes a call of execlineb. No words means that there is nothing to do.
Result<Strings> parse_command_line(std::string_view content);

}  // namespace senary::rc
