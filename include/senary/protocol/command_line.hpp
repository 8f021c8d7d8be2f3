#pragma once

#include "senary/sys/strings.hpp"

namespace senary {

/// The command in an `up` or `down` file, split as s6-rc-compile splits it: words, double quotes, backslashes and `#`
/// comments. Text with `{ }` blocks becomes a call of execlineb. No words means that there is nothing to do.
Result<Strings> parse_command_line(std::string_view content);

/// The command that runs a check or a log processor. A syntax error is reported here, and the line then goes to the
/// execlineb beside this executable. An executable that was installed without one gets `parse_command_line`'s result.
Result<Strings> resolve_command_line(std::string_view content);

/// `word` as a command line or an execline script has to spell it. It is quoted only if need be, and stays on one line.
std::string quote_word(std::string_view word);

}  // namespace senary
