#pragma once

#include "senary/rc/service_jobs.hpp"

namespace senary::rc {

/// How long a service that has been killed is waited for, since `finish` still has its turn.
inline constexpr Millis wait_after_kill = 1s;

/// The built-in oneshots: fix-attrs, legacy-cont-init (cont-init.d up, cont-finish.d down) and legacy-services.
std::unique_ptr<Job> make_legacy_job(Context& context, const std::string& name, Direction direction);

/// Starts services.d and whatever cont-init has put in the scan directory.
std::unique_ptr<Job> make_legacy_services_start(Context& context);
/// Stops services.d, and at shutdown every service that is not s6-rc's.
std::unique_ptr<Job> make_legacy_services_stop(Context& context);

/// Names a service that has outlasted SENARY_STOP_TIMEOUT, and has its process group killed.
void kill_for_stop_timeout(const ServiceDir& service, const std::string& name);

}  // namespace senary::rc
