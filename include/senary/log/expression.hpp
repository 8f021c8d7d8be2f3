#pragma once

#include "senary/sys/result.hpp"
#include "senary/sys/strings.hpp"

namespace senary::log {

/// POSIX leaves much of an extended regular expression undefined, such as `\d`, `\1` and `a{,2}`. s6-overlay and
/// senary's releases have musl's reading. This returns an expression that means the same to glibc, for lines that hold
/// no newline, or an error if musl would refuse it.
Result<std::string> translate_for_glibc(std::string_view expression);

}  // namespace senary::log
