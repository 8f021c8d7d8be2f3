#pragma once

#include "senary/check/word.hpp"

namespace senary::check {

/// The words and blocks of an execline script. Any text is accepted: what is never closed ends with the text, and
/// what lies deeper than `deepest_nesting` is left out. A word with a `$` is unknown.
Words read_execline(std::string_view script, size_t first_line = 1);

}  // namespace senary::check
