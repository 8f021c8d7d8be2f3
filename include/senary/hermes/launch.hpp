#pragma once

#include "senary/sys/environment.hpp"

namespace senary::hermes {

/// Readies this process, whose working directory is a slot, to be its gateway: the service user, the home, the
/// profile's lock (for which it waits), and stderr joined to stdout. Returns the gateway's variables.
Result<Environment> prepare_gateway();

/// Readies this process, whose working directory is a slot's log/, to be its logger: the service user, and the
/// parents of the log directory. Returns the logger's variables, with senary's and s6's programs first on PATH.
Result<Environment> prepare_logger();

}  // namespace senary::hermes
