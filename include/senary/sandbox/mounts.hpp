#pragma once

#include "senary/sandbox/settings.hpp"

namespace senary::sandbox {

/// The directories of `kept_files` that are mounted.
std::vector<Volume> kept_volumes(const Settings& settings);

/// Every volume that the options ask for. Two on one destination are an error.
Result<std::vector<Volume>> wanted_volumes(const Settings& settings);

/// The engine's arguments for those and for each tmpfs. Under a memory limit, which a tmpfs counts against, they are so
/// small that commands still run when all are full.
Result<Strings> mount_arguments(const Settings& settings, Dialect dialect);

}  // namespace senary::sandbox
