#pragma once

#include "senary/account/identity.hpp"

namespace senary {

struct DropOptions {
  /// Also keep the inherited supplementary groups, apart from 0.
  bool keep_groups = false;
  /// Capabilities, by number, that stay in force across exec.
  std::vector<unsigned> capabilities = {};
};

/// Whether SENARY_KEEP_GROUPS is true in this process.
bool wants_groups_kept();

/// Becomes `identity` for good, with no capability but those asked for, and checks the result.
/// For a caller that has no privilege and already is that user, it succeeds and changes nothing.
Result<> become(const Identity& identity, const DropOptions& options = {});

/// A capability's number from its name, in any letter case, with or without `CAP_`.
std::optional<unsigned> parse_capability(std::string_view name);

/// Whether this process may signal every other.
bool can_signal_anyone();

}  // namespace senary
