#pragma once

#include "senary/sandbox/variables.hpp"

namespace senary::sandbox {

inline constexpr unsigned most_pids = 256;

/// A call of the engine that creates and starts a container.
struct Creation {
  Strings arguments;
  Shipment variables;
};

/// Without CAP_. A user other than root gets none: podman would put them in force for that user too.
Strings granted_capabilities(const Settings& settings);

/// Empty if there are none. Containers store it, so a later release has to compute the same.
std::string engine_arguments_digest(const Settings& settings);

/// Makes no system call. No variable's value is among the arguments.
Result<Creation> plan_creation(const Settings& settings, Dialect dialect, const std::string& name,
                               const std::string& attempt = {});

}  // namespace senary::sandbox
