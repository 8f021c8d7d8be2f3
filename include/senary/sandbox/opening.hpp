#pragma once

#include "senary/sandbox/kept_files.hpp"

namespace senary::sandbox {

/// Reuses, starts or creates the task's container, and returns its id once it runs. It refuses one that allows more
/// than `settings` do. With `kept_files`, it first finds their directory. A failure leaves no container or directory
/// that this call has made.
Result<std::string> open_container(Engine& engine, const Settings& settings,
                                   const std::optional<KeptFiles>& kept_files);

}  // namespace senary::sandbox
