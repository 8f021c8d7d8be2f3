#include "senary/hermes/plan.hpp"

#include <algorithm>
#include <array>

#include "senary/hermes/profiles.hpp"

namespace senary::hermes {
namespace {

constexpr size_t longest_field = 255;

std::string field(std::string_view value) {
  std::string escaped;
  for (const unsigned char byte : value.substr(0, longest_field)) {
    const bool is_plain = byte > ' ' && byte < 0x7F && byte != '\\' && byte != '=';
    escaped += is_plain ? std::string(1, static_cast<char>(byte)) : text("\\x{:02x}", byte);
  }
  return escaped;
}

bool is_bootstrapped(const FoundProfile& profile, const Policy& policy) {
  return policy.bootstrap && profile.name == default_profile && !profile.has_state_file;
}

bool starts(const FoundProfile& profile, const Policy& policy, bool is_default_needed) {
  if (profile.name == policy.run_by_cmd) return false;
  if (profile.name != default_profile) return !policy.multiplexed.contains(profile.name) && profile.state.wants_up();
  return profile.state.wants_up() || is_default_needed || is_bootstrapped(profile, policy);
}

}  // namespace

std::string_view action_name(Action action) {
  constexpr std::array names{"removed", "started", "registered", "kept", "skipped"};
  return names[static_cast<size_t>(action)];
}

std::vector<PlanEntry> make_plan(const Survey& survey, const Policy& policy) {
  std::vector<const FoundProfile*> ordered;
  bool is_default_needed = false;
  for (const auto& profile : survey.profiles) {
    ordered.push_back(&profile);
    const bool needs_default = policy.multiplexed.contains(profile.name) && profile.name != policy.run_by_cmd;
    is_default_needed = is_default_needed || (needs_default && profile.usable && profile.state.wants_up());
  }
  const auto rank = [](const FoundProfile* one) {
    return one->name == default_profile ? "" : std::string_view(one->name);
  };
  std::sort(ordered.begin(), ordered.end(),
            [&](const auto* left, const auto* right) { return rank(left) < rank(right); });

  std::vector<PlanEntry> plan;
  plan.reserve(survey.orphans.size() + ordered.size());
  for (const auto& orphan : survey.orphans) plan.push_back({.profile = orphan, .action = Action::removed});
  for (const FoundProfile* profile : ordered) {
    Action action = starts(*profile, policy, is_default_needed) ? Action::started : Action::registered;
    if (survey.slots.contains(profile->name)) action = Action::kept;
    if (!profile->usable) action = Action::skipped;
    const bool seeds = action == Action::started && is_bootstrapped(*profile, policy);
    plan.push_back({.profile = profile->name,
                    .prior_state = seeds ? "running" : profile->state.summary(),
                    .action = action,
                    .seeds_state = seeds});
  }
  return plan;
}

std::string describe_entry(const PlanEntry& entry) {
  return text("profile={} prior_state={} action={}", field(entry.profile), field(entry.prior_state.value_or("None")),
              action_name(entry.action));
}

}  // namespace senary::hermes
