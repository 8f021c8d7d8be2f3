#pragma once

#include "senary/operations/service_list.hpp"
#include "senary/rc/worker.hpp"

/// Starts and stops for which someone is waiting. Each failure is reported with its cause and the end of the service's
/// log. The result is whether all went well, or the error that cut the wait short.
namespace senary::operations {

/// Makes one transition of s6-rc.
Result<bool> move_in_order(const ServiceList& list, rc::Worker& worker, const rc::Selection& selection,
                           rc::Direction direction, rc::Selection spared = {});

/// Gives supervised services the same order, side by side.
Result<bool> move_directly(rc::Worker& worker, const std::vector<const Entry*>& entries, control::Order order);

/// Follows longruns that a transition has just started through their trial.
Result<bool> hold_trial(rc::Worker& worker, const std::vector<const Entry*>& entries);

/// Whether this process belongs to a service, which a restart may stop.
bool is_called_by_service(const ServiceList& list);

}  // namespace senary::operations
