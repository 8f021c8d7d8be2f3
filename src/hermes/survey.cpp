#include "senary/hermes/survey.hpp"

#include <algorithm>

#include "senary/hermes/profiles.hpp"
#include "senary/sys/directory.hpp"
#include "senary/sys/report.hpp"

namespace senary::hermes {
namespace {

FoundProfile with_state(const std::string& home, const std::string& name) {
  const auto state = read_state(profile_directory(home, name));
  const bool has_file = !state.failed_with(ENOENT);
  // A slot that was made down now would be kept so by every later pass.
  if (!state && is_transient(state.error().code)) {
    report::warning("{}; skipping profile {} until the next pass", state.error().message, name);
    return {.name = name, .usable = false};
  }
  if (!state && has_file) report::warning("{}; profile {} counts as stopped", state.error().message, name);
  return {.name = name, .state = state ? *state : State(), .has_state_file = has_file};
}

/// Nothing for an entry of profiles/ that is no profile.
std::optional<FoundProfile> examine(const std::string& home, const std::string& name) {
  if (name == default_profile) {
    report::warning("skipping {}/profiles/default: the default profile is the home itself", home);
    return FoundProfile{.name = "profiles/default", .usable = false};
  }
  const auto present = profile_exists(home, name);
  if (present && !*present) return std::nullopt;
  const auto usable = present ? check_profile_name(name) : present.error();
  if (usable) return with_state(home, name);
  report::warning("skipping a profile: {}", usable.error().message);
  return FoundProfile{.name = name, .usable = false};
}

}  // namespace

Result<Survey> survey_site(Site& site, const std::optional<Strings>& only) {
  const std::set<std::string> chosen = only ? std::set(only->begin(), only->end()) : std::set<std::string>();
  const auto is_chosen = [&](const std::string& name) { return !only || chosen.contains(name); };
  Survey survey;
  // Slots come first: `unregister` records its stop before the slot goes, so a state that is read later is current.
  for (const auto& name : TRY(list_slots(site))) {
    if (is_chosen(name)) survey.slots.insert(name);
  }
  if (is_chosen(default_profile)) survey.profiles.push_back(with_state(site.home(), default_profile));

  const auto names = list_directory(cwd, site.home() + "/profiles");
  if (!names && !names.failed_with(ENOENT)) report::warning("{}; no slot is removed", names.error().message);
  for (const auto& name : names ? *names : Strings()) {
    if (auto profile = is_chosen(name) ? examine(site.home(), name) : std::nullopt) survey.profiles.push_back(*profile);
  }

  std::set<std::string> found;
  for (const auto& profile : survey.profiles) found.insert(profile.name);
  for (const auto& name : survey.slots) {
    if (!names || found.contains(name)) continue;
    if (const auto slot = open_slot(site, slot_entry(name)); slot && is_orphan(site, *slot))
      survey.orphans.insert(name);
  }
  for (const auto& name : chosen) {
    if (!found.contains(name) && !survey.slots.contains(name))
      report::warning("{} has no profile {}", site.home(), quote(name));
  }
  return survey;
}

bool is_orphan(const Site& site, const Slot& slot) {
  return slot.home() == site.home() && exists(slot.service.fd(), text("data/{}", follows_profile)) &&
         !profile_exists(site.home(), slot.profile()).value_or(true);
}

}  // namespace senary::hermes
