#pragma once

#include "senary/hermes/site.hpp"

namespace senary::hermes {

enum class Switch { start, stop, restart };

/// Starts, stops or restarts gateways side by side. It reports each that fails, and returns whether none did.
bool switch_gateways(Site& site, Strings profiles, Switch change, bool wait);

}  // namespace senary::hermes
