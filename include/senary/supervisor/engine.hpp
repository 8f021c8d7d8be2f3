#pragma once

#include "senary/sys/result.hpp"

namespace senary {

/// How LXC and systemd ask a container's PID 1 to stop: SIGRTMIN+3 and SIGRTMIN+4 as glibc counts them. The numbers are
/// spelled out because musl's SIGRTMIN is one higher.
inline constexpr int halt_signal = 37;
inline constexpr int poweroff_signal = 38;

/// Readies this process to supervise: signals blocked, standard descriptors open, the descriptor limit raised, memory
/// in reserve, and diagnostics that never block. Call it before opening anything that lasts.
Result<> prepare_to_supervise();

}  // namespace senary
