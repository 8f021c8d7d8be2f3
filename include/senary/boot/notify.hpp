#pragma once

#include "senary/sys/result.hpp"

namespace senary::boot {

/// Sends READY=1 to a socket of systemd's notification protocol: a path, or `@` and an abstract name.
Result<> notify_ready(const std::string& address);

}  // namespace senary::boot
