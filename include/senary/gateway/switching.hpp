#pragma once

#include "senary/gateway/site.hpp"

namespace senary::gateway {

enum class Switch { start, stop, restart };

/// Starts, stops or restarts gateways side by side. It reports each that fails, and returns whether none did.
bool switch_gateways(Site& site, Strings profiles, Switch change, bool wait);

}  // namespace senary::gateway
