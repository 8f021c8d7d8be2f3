#pragma once

#include "senary/launch/service_spec.hpp"

/// What `senary exec` and `senary run` share.
namespace senary::commands {

struct RunningSpec {
  launch::ServiceSpec spec;
  /// Empty if the spec is that of the definition.
  std::string live_dir;
};

/// Finds the `run` that an added service starts with, and makes this process the copy that `name` stands for. It
/// refuses a file that another user can have changed, and a caller who is not root or whom the service runs as.
Result<RunningSpec> find_running_spec(const std::string& name);

}  // namespace senary::commands
