#pragma once

#include "senary/sandbox/container.hpp"
#include "senary/sandbox/engine.hpp"

namespace senary::sandbox {

inline constexpr int timed_out = 124;

struct Execution {
  Strings command;
  /// Absolute, or empty for the container's own.
  std::string directory;
  /// 0 for none.
  Millis timeout;
};

/// Runs a command on our standard streams and returns its exit code. At the timeout, or on a signal, it ends the
/// command and all that it has started, and returns `timed_out` or 128 plus the signal.
Result<int> execute(Engine& engine, const Container& container, const Execution& execution);

}  // namespace senary::sandbox
