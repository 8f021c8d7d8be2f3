#pragma once

#include "senary/launch/schedule.hpp"

namespace senary::launch {

/// Runs `command` whenever it is due and is not running already, until SIGTERM, SIGINT or SIGQUIT. A running job then
/// gets that signal, or `stop_signal` if there is one, and is awaited.
Result<> run_on_schedule(const Schedule& schedule, const Strings& command, std::optional<int> stop_signal);

}  // namespace senary::launch
