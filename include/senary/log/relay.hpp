#pragma once

#include <vector>

#include "senary/sys/fd.hpp"

/// SENARY_LOG_PREFIX and SENARY_LOG_FORMAT: one process reads the output of services, and labels each line.
namespace senary::log {

/// Labels `lines`, which have no newlines and were read together from stream 1 or 2, and ends each with a newline.
using Labeller = std::string (*)(const std::string& label, int stream, const std::vector<std::string_view>& lines);

/// Copies lines to stdout and stderr until the socket is shut and every stream has ended.
/// Each datagram on the socket is a label, with the read ends of a process's stdout and stderr.
Result<> run_relay(FdView socket, const std::string& kept_dir, Labeller labeller);

}  // namespace senary::log
