#pragma once

#include "senary/sys/strings.hpp"

namespace senary {

/// A word of execline, with its quotes and backslashes removed.
struct Token {
  std::string text = {};
  size_t line = 0;
  /// No word comes before it on its line, nor on one that a backslash continues.
  bool starts_line = false;
  /// It is a bare `{` or `}`.
  bool is_brace = false;
};

struct Tokens {
  std::vector<Token> words;
  /// The first syntax error, if there is one. The words go on past it.
  const char* problem = nullptr;
  size_t problem_line = 0;
};

Tokens lex_execline(std::string_view content, size_t first_line = 1);

/// The command in an `up` or `down` file, split as s6-rc-compile splits it: words, double quotes, backslashes and `#`
/// comments. Text with `{ }` blocks becomes a call of execlineb. No words means that there is nothing to do.
Result<Strings> parse_command_line(std::string_view content);

/// The command that runs a check or a log processor. A syntax error is reported here, and the line then goes to the
/// execlineb beside this executable. An executable that was installed without one gets `parse_command_line`'s result.
Result<Strings> resolve_command_line(std::string_view content);

/// `word` as a command line or an execline script has to spell it. It is quoted only if need be, and stays on one line.
std::string quote_word(std::string_view word);

}  // namespace senary
