#pragma once

#include "senary/check/shell_variables.hpp"

namespace senary::check {

/// One simple command, without its assignments. It has no words if it only redirects.
struct ShellCommand {
  Words words;
  Words files_read;
  Words files_written;
  /// The function whose body holds it, if any.
  std::string_view function;
  /// It is in a branch, a loop or a function, or after `&&` or `||`.
  bool is_conditional = false;
};

/// Receives what a shell script holds, in the order in which a shell would come to it.
class ShellListener {
 public:
  virtual void on_command(const ShellCommand& command) = 0;
  virtual void on_function(std::string_view name) = 0;
  /// `value` is at most guessed if the assignment is conditional. `cd` counts as an assignment to PWD.
  virtual void on_assignment(const std::string& name, const Word& value) = 0;

 protected:
  ~ShellListener() = default;
};

/// Reads a script of sh or bash in one pass, without running it. The listener keeps `variables` up to date.
/// Any text is accepted. If a quote or bracket is never closed, or nests deeper than `deepest_nesting`, the result is
/// the line on which it opens.
std::optional<size_t> read_shell(std::string_view script, const ShellVariables& variables, ShellListener& listener,
                                 size_t first_line = 1);

}  // namespace senary::check
