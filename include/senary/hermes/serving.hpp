#pragma once

#include "senary/hermes/switching.hpp"

/// Starting and stopping profiles, each of which has exactly one gateway: its own, or a multiplexing `default`.
namespace senary::hermes {

/// Whether this is a profile that `default` is to serve.
bool is_multiplexed(Deployment& deployment, const std::string& profile);

/// Whether a supervised process or CMD runs the profile's own gateway.
bool has_running_gateway(Deployment& deployment, const std::string& profile);

/// As `switch_slots`, but for a multiplexed profile it is `default` that starts or restarts. Before `default` starts
/// anew, the gateways of the profiles that it is going to serve are stopped.
bool switch_gateways(Deployment& deployment, const Strings& profiles, Switch change, const Waiting& waiting);

}  // namespace senary::hermes
