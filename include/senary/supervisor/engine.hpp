#pragma once

#include "senary/sys/result.hpp"

namespace senary {

/// Readies this process to supervise: signals blocked, standard descriptors open, the descriptor limit raised, memory
/// in reserve, and diagnostics that never block. Call it before opening anything that lasts.
Result<> prepare_to_supervise();

}  // namespace senary
