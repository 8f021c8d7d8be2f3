#pragma once

#include <set>

#include "senary/hermes/state_file.hpp"

namespace senary::hermes {

/// A profile as the reconciler found it.
struct FoundProfile {
  std::string name;
  State state = {};
  bool has_state_file = false;
  /// False if it has a bad name or cannot be looked into.
  bool usable = true;
};

/// Everything that a plan depends on.
struct Survey {
  std::vector<FoundProfile> profiles;
  std::set<std::string> slots;
  /// The slots that senary made for a profile of this home which is certainly gone.
  std::set<std::string> orphans;
};

struct Policy {
  /// `default` serves every profile.
  bool multiplex = false;
  /// `default` starts if it has no state file.
  bool bootstrap = false;
  /// Something else runs the default gateway.
  bool hold_default = false;
};

enum class Action { removed, started, registered, kept, skipped };

std::string_view action_name(Action action);

struct Step {
  std::string profile;
  std::optional<std::string> prior_state;
  Action action;
};

/// Removals first, then `default`, then the others by name. It makes no system call.
std::vector<Step> make_plan(const Survey& survey, const Policy& policy);

/// `profile=NAME prior_state=STATE action=ACTION`, with blanks and odd bytes escaped.
std::string describe_step(const Step& step);

}  // namespace senary::hermes
