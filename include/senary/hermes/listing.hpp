#pragma once

#include "senary/hermes/site.hpp"

namespace senary::hermes {

/// What `gateway list` shows of a slot.
struct Summary {
  std::string profile;
  std::string state;
  /// 0 unless the gateway runs.
  pid_t pid = 0;
  std::string desired = {};
  /// 128 plus the signal, if there was one.
  std::optional<int> last_exit = std::nullopt;
  /// Why it is down.
  std::string note = {};
};

Result<std::vector<Summary>> summarise_slots(Site& site);

}  // namespace senary::hermes
