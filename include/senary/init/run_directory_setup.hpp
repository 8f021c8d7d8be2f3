#pragma once

#include "senary/sys/environment.hpp"

namespace senary::init {

/// Opens the state directory for a boot, and refuses one that a live instance holds. The setuid helper in `command_dir`
/// is asked for a /run that we cannot write. The descriptor bears a lock, which keeps other instances out until the
/// scanner's own lock does.
Result<Fd> claim_run_directory(const std::string& command_dir);

/// Clears what an earlier boot left, then makes senary's directories, the container environment, `halt` and the boot
/// state.
Result<> populate_run_directory(FdView run, const Environment& container, const Strings& command);

}  // namespace senary::init
