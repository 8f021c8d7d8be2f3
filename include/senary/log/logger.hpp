#pragma once

#include <functional>

#include "senary/log/script.hpp"
#include "senary/sys/fd.hpp"

namespace senary::log {

struct LoggerOptions {
  /// Read nothing while any output is unwritten.
  bool blocking = false;
  bool ignores_sigterm = false;
  /// A longer line is split. 0 for no limit.
  size_t line_limit = 8192;
  /// How long to wait for the rest of a line after a signal to stop. 0 for ever.
  Millis last_line_timeout = 2s;
  /// Gets a newline and is closed once every directory is open. -1 for none.
  int readiness = -1;
  /// Write the start of a line without waiting long for its end.
  bool shows_partial_lines = false;
  /// Is told why a directory cannot be written to, and an empty text when that is over.
  std::function<void(const std::string& trouble)> on_trouble = {};
};

/// Runs `script` on stdin until it ends or a signal says to stop, and until all that was read is written.
/// Only start-up can fail. It takes over the signals and the children of the process.
Result<> run_logger(const Script& script, const LoggerOptions& options);

}  // namespace senary::log
