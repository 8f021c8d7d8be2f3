#pragma once

#include <array>

#include "senary/sys/fd.hpp"

/// SENARY_LOG_PREFIX: one process reads the output of services that have no logger, and labels each line.
namespace senary::log {

/// Below the run directory: a directory for each service, which holds its latest lines as a log directory does.
inline constexpr const char* kept_lines_directory = "s6/output";

/// Hands the read ends of a process's stdout and stderr to the relay, without waiting.
Result<> hand_to_relay(FdView socket, std::string_view label, const std::array<Fd, 2>& streams);

/// Copies lines to stdout and stderr as `[LABEL] text` until the socket is shut and every stream has ended.
Result<> run_relay(FdView socket, const std::string& kept_dir);

}  // namespace senary::log
