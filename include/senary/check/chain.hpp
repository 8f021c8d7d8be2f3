#pragma once

#include "senary/check/word.hpp"

namespace senary::check {

/// One program of a command such as `exec s6-setuidgid app nice server`, which has four.
struct Call {
  /// The program and its own arguments, which end where the next program starts.
  WordSpan words;
  /// A shell looks the name up, so it may be a builtin or a function.
  bool by_shell = false;
  /// It is built into the program before it, as busybox's applets are.
  bool is_applet = false;
  /// It comes in or after a block of execline, or is run by `find`.
  bool is_conditional = false;

  const Word& program() const { return words.front(); }
  std::string_view name() const { return base_name(program().text); }
  WordSpan arguments() const { return words.subspan(1); }
};

/// Finds the words in command position, through the chain-loaders and wrappers of s6, execline and the system.
/// It stops where it cannot tell which word is the next program.
std::vector<Call> split_chain(WordSpan words, bool by_shell);

}  // namespace senary::check
