#pragma once

#include "senary/hermes/slots.hpp"
#include "senary/hermes/state_file.hpp"

namespace senary::hermes {

struct Registration {
  bool start = false;
  /// In order; no value unsets the variable.
  std::vector<std::pair<std::string, std::optional<std::string>>> variables = {};
};

/// Gives a profile a supervised slot, or applies `wanted` to the one that it has, and returns it locked.
/// A failure leaves no new slot.
Result<Slot> register_gateway(Site& site, const std::string& profile, const Registration& wanted);

/// Stops a gateway and removes its slot, if it has one.
Result<> unregister_gateway(Site& site, const std::string& profile);

/// Asks for a scan if the slot is not supervised, and waits until it is.
Result<> ensure_supervised(Site& site, const Slot& slot);

/// Makes `down` and the state file say that the gateway should run, or should not.
Result<> record_wish(Site& site, const Slot& slot, Wish wish);

}  // namespace senary::hermes
