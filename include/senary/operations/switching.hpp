#pragma once

#include "senary/operations/service_list.hpp"
#include "senary/rc/plan.hpp"

namespace senary::operations {

/// Starts, stops or restarts services and waits for the outcome. Those of s6-rc move with their dependencies. Each
/// failure is reported with its cause and the end of the service's log. The work is done by an rc::Worker, in which
/// `on_success` runs too. Returns the exit code.
Result<int> switch_services(ServiceList& list, const Strings& names, const rc::Request& request, Instant deadline,
                            const std::function<Result<>(const std::vector<Entry>&)>& on_success);

}  // namespace senary::operations
