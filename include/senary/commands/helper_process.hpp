#pragma once

#include "senary/cli/command.hpp"
#include "senary/sys/child.hpp"

/// For commands that leave a process behind, such as one that announces a service's readiness.
namespace senary::commands {

/// How often a helper asks `is_gone` about a process whose death no event announces.
inline constexpr Millis liveness_interval = 250ms;

bool is_gone(pid_t process);

/// The open descriptor that the option --notification-fd names, or else the file ./notification-fd.
Result<int> notification_descriptor(const Invocation& call);

}  // namespace senary::commands
