#pragma once

#include "senary/sys/fd.hpp"

/// The kernel hands out the lowest free descriptor, so keeping lasting ones below a ceiling leaves the rest of the
/// table for the passing work of services that are already supervised.
namespace senary::descriptor_budget {

/// Raises the limit and prepares spawning for a large table. Call it before opening anything that lasts.
void set_up();

enum class Use {
  new_service,
  /// A log or notification pipe of a service that is already supervised.
  pipe,
};

/// EMFILE if `fd` is too high to keep.
Result<> admit(FdView fd, Use use);

Result<Pipe> lasting_pipe();

}  // namespace senary::descriptor_budget
