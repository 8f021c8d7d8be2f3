#pragma once

#include "senary/sandbox/engine.hpp"

namespace senary::sandbox {

/// Reuses, starts or creates the task's container, and returns its id once it runs. With `fresh` it always creates one.
/// A failure leaves no container or directory that this call has made.
Result<std::string> open_container(Engine& engine, const Settings& settings, bool fresh);

}  // namespace senary::sandbox
