#pragma once

#include "senary/sys/fd.hpp"

/// SENARY_LOG_PREFIX: one process reads the output of services that have no logger, and labels each line.
namespace senary::log {

/// Copies lines to stdout and stderr as `[LABEL] text` until the socket is shut and every stream has ended.
/// Each datagram on the socket is a label, with the read ends of a process's stdout and stderr.
Result<> run_relay(FdView socket, const std::string& kept_dir);

}  // namespace senary::log
