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

/// Whether this is a profile that the gateway `default` serves.
bool is_multiplexed(Deployment& deployment, const std::string& profile);

/// Starts, stops or restarts gateways side by side. For a profile that is multiplexed, it is `default` that starts or
/// restarts. It reports each that fails, and returns whether none did.
bool switch_gateways(Deployment& deployment, const Strings& profiles, Switch change, const Waiting& waiting);

}  // namespace senary::hermes
