#pragma once

#include "senary/sys/result.hpp"

/// What `halt` and `shutdown` share.
namespace senary::commands {

/// Fails with EACCES if the caller may not stop the container, and with ENOENT if no /init is running.
Result<> check_right_to_stop();

/// Asks for the host's name on the terminal. A wrong answer is ECANCELED, and having no terminal is a usage error.
Result<> confirm_host_name();

/// Starts the container's shutdown.
Result<> request_stop();

}  // namespace senary::commands
