#pragma once

#include <vector>

#include "senary/sys/fd.hpp"

/// One process reads the output of services, keeps the last lines of each, and passes all on in whole lines.
namespace senary::log {

/// Labels `lines`, which have no newlines and were read together from stream 1 or 2, and ends each with a newline.
using Labeller = std::string (*)(const std::string& label, int stream, const std::vector<std::string_view>& lines);

/// Copies lines to stdout and stderr until the socket, on which RelayedPipes arrive, is shut and every stream has
/// ended. With no labeller the bytes stay as they are.
Result<> run_relay(FdView socket, const std::string& kept_dir, Labeller labeller);

}  // namespace senary::log
