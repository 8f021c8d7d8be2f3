#pragma once

#include "senary/operations/roster.hpp"

namespace senary::operations {

enum class Action { start, stop, restart };

/// Starts, stops or restarts services and waits for the outcome. Those of s6-rc move with their dependencies.
/// Each failure is reported with its cause and the end of the service's log. Returns whether all went well.
Result<bool> switch_services(Roster& roster, const std::vector<Subject>& subjects, Action action, Instant deadline);

}  // namespace senary::operations
