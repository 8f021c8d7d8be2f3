#pragma once

#include "senary/hermes/slots.hpp"
#include "senary/hermes/state_file.hpp"

namespace senary::hermes {

struct Registration {
  bool start = false;
  /// The caller is going to start it, so it must get a supervisor even if the scanner is full.
  bool start_follows = false;
  /// In order; no value unsets the variable.
  std::vector<std::pair<std::string, std::optional<std::string>>> variables = {};
};

/// Gives a profile a supervised slot, or applies `wanted` to the one that it has, and returns it locked.
/// A failure leaves no new slot.
Result<Slot> register_gateway(Deployment& deployment, const std::string& profile, const Registration& wanted);

/// Stops a gateway and removes its slot, if it has one.
Result<> unregister_gateway(Deployment& deployment, const std::string& profile);

/// Fails if the container's CMD is that gateway, since Hermes would end it, and so the container, to start another.
Result<> check_not_run_by_cmd(Deployment& deployment, const std::string& profile);

/// Asks for a scan if the slot is not supervised, and waits until it is. If the scanner has no room for one that is
/// `about_to_start`, stopped gateways make way.
Result<> ensure_supervised(Deployment& deployment, const Slot& slot, bool about_to_start);

/// Makes `down` and the state file say that the gateway should run, or should not.
Result<> record_wish(Deployment& deployment, const Slot& slot, Wish wish);

}  // namespace senary::hermes
