#pragma once

#include "senary/sys/result.hpp"

namespace senary::launch {

/// Does what a script of spec_script.hpp says. As a rule it becomes the service's program and does not return. With
/// `pid-file`, `schedule` or `timeout` it stays, and returns the exit code.
///
/// A longrun's script starts in its service directory.
Result<int> launch_script(const std::string& path);

}  // namespace senary::launch
