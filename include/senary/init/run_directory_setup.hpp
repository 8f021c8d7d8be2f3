#pragma once

#include "senary/sys/environment.hpp"

namespace senary::init {

/// Makes the state directory ready for a boot: clears what an earlier one left, then makes senary's directories,
/// the container environment, `halt` and the boot state. Refuses state that a live instance holds.
/// Returns a lock that keeps other instances out until the scanner's own lock does.
Result<Fd> prepare_run_directory(const Environment& container, const Strings& command);

}  // namespace senary::init
