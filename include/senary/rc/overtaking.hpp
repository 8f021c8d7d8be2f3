#pragma once

#include "senary/rc/live.hpp"

/// Docker kills a container 10 s after it has asked it to stop. So a shutdown does not wait for ever for an added
/// service: it *overtakes* one that is slow, and goes on to stop what that needs. The slow one is not killed.
namespace senary::rc {

/// When a stop that begins this long into the shutdown is overtaken, counted from the start of the shutdown too.
///
/// That is at 7 s. The services that this frees keep their order if they are quick, and all are told by about 8 s. A
/// container that is still there after 10 s has been given more time, and each stop then gets 7 s of its own.
Duration overtaking_time(Duration began);

/// Such a logger is not overtaken. It waits for room on its disk until a second after that would be, and is then
/// killed.
bool is_added_logger(const ServiceDir& service);

/// Whether a service has `flag-stop-group`, and nobody has said how long its stop may take.
bool may_be_overtaken(const Live& live, const std::string& name);

}  // namespace senary::rc
