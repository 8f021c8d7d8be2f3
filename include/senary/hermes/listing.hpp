#pragma once

#include "senary/control/observer.hpp"
#include "senary/hermes/site.hpp"

namespace senary::hermes {

/// What `gateway list` shows of a slot.
struct Summary {
  std::string profile;
  std::string desired = {};
  /// The observer's, with a note in a gateway's terms.
  control::Condition condition = {};
};

Result<std::vector<Summary>> summarise_slots(Site& site);

}  // namespace senary::hermes
