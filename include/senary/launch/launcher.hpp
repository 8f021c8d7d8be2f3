#pragma once

#include "senary/launch/service_spec.hpp"

namespace senary::launch {

/// Does what a script of spec_script.hpp says. As a rule it becomes the service's program and does not return. With
/// `pid-file`, `schedule` or `timeout` it stays, and returns the exit code.
///
/// A longrun's script starts in its service directory. `arguments` are those that the supervisor gives it.
Result<int> launch_script(const std::string& path, const Strings& arguments);

/// Becomes another program, in the surroundings of the spec's own and with the caller's TERM.
Result<int> launch_in_place(const ServiceSpec& spec, const Strings& command);

/// Makes one run of a scheduled job, from its service directory.
Result<int> launch_job_now(const ServiceSpec& spec);

}  // namespace senary::launch
