#pragma once

#include "senary/launch/job_runner.hpp"
#include "senary/launch/schedule.hpp"

namespace senary::launch {

/// Runs a job whenever it is due and is not running already, until SIGTERM, SIGINT or SIGQUIT. A running job is then
/// signalled and awaited, with all that it has started. `tz` is the value of TZ that rules the schedule.
Result<> run_on_schedule(const Schedule& schedule, const std::optional<std::string>& tz, const Job& job);

}  // namespace senary::launch
