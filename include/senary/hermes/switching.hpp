#pragma once

#include "senary/hermes/deployment.hpp"

namespace senary::hermes {

enum class Switch { start, stop, restart };

/// How long a switch waits.
struct Waiting {
  enum Until {
    /// The supervisor has been told.
    told,
    /// The gateway is gone, or has stayed up for a moment.
    settled,
    /// The gateway has said in its state file that it is running.
    ready,
  };

  Until until = settled;
  /// For the start, from when it is asked of the supervisor. 0 means no limit.
  Millis timeout = 0ms;
};

/// Starts, stops or restarts slots side by side. It reports each that fails, and returns whether none did.
bool switch_slots(Deployment& deployment, Strings profiles, Switch change, const Waiting& waiting);

}  // namespace senary::hermes
