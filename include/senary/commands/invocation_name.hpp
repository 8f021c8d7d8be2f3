#pragma once

#include <span>

namespace senary::commands {

/// The executable's entry. Finds the command by the script or the chain of links through which the process was started,
/// or else by its arguments, and runs it.
int run_as_invoked(std::span<char*> arguments);

}  // namespace senary::commands
