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
  /// The profiles that `default` serves, at least those that want to be up.
  std::set<std::string> multiplexed = {};
  /// `default` starts if it has no state file.
  bool bootstrap = false;
  /// The profile whose gateway is the container's CMD, and must get no second one.
  std::optional<std::string> run_by_cmd = std::nullopt;
};

enum class Action { removed, started, registered, kept, skipped };

std::string_view action_name(Action action);

struct PlanEntry {
  std::string profile;
  std::optional<std::string> prior_state = std::nullopt;
  Action action = Action::skipped;
  /// The profile has no state file, and gets one that wants it up.
  bool seeds_state = false;
};

/// Removals first, then `default`, then the others by name. It makes no system call.
std::vector<PlanEntry> make_plan(const Survey& survey, const Policy& policy);

/// `profile=NAME prior_state=STATE action=ACTION`, with blanks and odd bytes escaped.
std::string describe_entry(const PlanEntry& entry);

}  // namespace senary::hermes
