#pragma once

#include "senary/operations/service_list.hpp"

namespace senary::operations {

/// Sends longruns their reload signal and runs the `reload` of oneshots, going on after a failure. The members of a
/// bundle that are down or have nothing to reload are passed over. Returns the exit code.
int reload_services(ServiceList& list, const Strings& names, Instant deadline);

}  // namespace senary::operations
