#pragma once

#include <set>

#include "senary/hermes/release.hpp"

namespace senary::hermes {

/// Which named profiles the gateway `default` serves besides its own. Such a profile must get no gateway of its own,
/// or both would answer its chats. A file that cannot be read is named in a warning, and counts as empty.
class Multiplexing {
 public:
  /// Reads the settings that `default` would start with. `is_forced` stands for a true GATEWAY_MULTIPLEX_PROFILES.
  Multiplexing(std::string home, const Release& release, bool is_forced);

  bool serves(const std::string& profile) const;

 private:
  std::string home_;
  bool is_on_ = true;
  /// A profile may opt out in its own config.yaml.
  bool has_standalone_;
  /// The only profiles that are served, if they are listed.
  std::optional<std::set<std::string>> allowed_;
};

}  // namespace senary::hermes
