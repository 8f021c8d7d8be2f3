#pragma once

#include "senary/sys/clock.hpp"
#include "senary/sys/environment.hpp"

namespace senary::launch {

/// What a run exits with that has been ended at its limit, as under timeout(1).
inline constexpr int timed_out_code = 124;

/// Runs a program in our process group, and returns the code that a shell would. At the limit, all that descends from
/// it gets SIGTERM and 2 s later SIGKILL, also what has left the group or lost its parent.
Result<int> run_with_time_limit(const Strings& command, const Environment& environment, Millis limit);

}  // namespace senary::launch
