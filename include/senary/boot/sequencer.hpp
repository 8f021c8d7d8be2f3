#pragma once

#include "senary/init/init.hpp"

namespace senary::boot {

/// The life of init's one long-lived child: boots, waits for CMD or a request to stop, and stops the services in
/// order. It reaches the supervisor only through the file system. Returns the container's exit code.
Result<int> run_sequencer(const init::SequencerPlan& plan);

}  // namespace senary::boot
