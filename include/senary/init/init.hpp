#pragma once

#include "senary/sys/strings.hpp"

namespace senary::init {

/// Runs the container: prepares the state directory, supervises and reaps while a child boots and shuts down, then
/// ends whatever is left. Returns the container's exit code. Only the set-up can fail.
Result<int> run_init(const Strings& command);

}  // namespace senary::init
