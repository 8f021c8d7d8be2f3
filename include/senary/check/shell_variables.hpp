#pragma once

#include <map>

#include "senary/check/word.hpp"

namespace senary::check {

/// Stands for a value that cannot be known. Its text is an expansion, so it is unknown again if `eval` reads it.
Word unknown_value(const std::string& name = "?");

/// What is known of a shell's variables at one point of a script.
class ShellVariables {
 public:
  /// A variable that is not set here is sought in `fallback`, and then guessed from our environment.
  explicit ShellVariables(const ShellVariables* fallback = nullptr) : fallback_(fallback) {}

  Word get(const std::string& name) const;
  /// A long value becomes unknown, so that no script can make its words grow without bound.
  void set(const std::string& name, const Word& value);

  /// The value of `${NAME OPERATION OPERAND}`, such as `${DIR:-/app}` or `${0%/*}`.
  Word expand(const std::string& name, std::string_view operation, const Word& operand) const;

  /// What a command would print, for the few with which scripts find their own directory or their parent's pid.
  Word output_of(WordSpan command) const;

 private:
  const ShellVariables* fallback_;
  std::map<std::string, Word> values_;
};

}  // namespace senary::check
