#include "senary/hermes/serving.hpp"

#include <algorithm>

#include "senary/hermes/profiles.hpp"
#include "senary/hermes/slots.hpp"
#include "senary/hermes/state_file.hpp"
#include "senary/sys/report.hpp"

namespace senary::hermes {
namespace {

bool has(const Strings& profiles, const std::string& profile) {
  return std::find(profiles.begin(), profiles.end(), profile) != profiles.end();
}

/// Hermes 0.20 looks for profiles, and at its settings, only as it starts.
bool default_overlooks(const Deployment& deployment, const Strings& profiles) {
  const State state = read_state(deployment.home()).ignoring_error();
  const auto is_served = [&](const std::string& profile) { return has(state.served_profiles, profile); };
  return state.reported == "running" && !std::all_of(profiles.begin(), profiles.end(), is_served);
}

/// Adds to `multiplexed` those that have had a gateway of their own until now.
bool stop_doubles(Deployment& deployment, Strings& multiplexed) {
  Strings doubles = list_slots(deployment).ignoring_error();
  std::erase_if(doubles, [&](const auto& one) {
    return !has_running_gateway(deployment, one) || !is_multiplexed(deployment, one);
  });
  for (const auto& profile : doubles) {
    if (!has(multiplexed, profile)) multiplexed.push_back(profile);
  }
  return switch_slots(deployment, doubles, Switch::stop, {});
}

bool stop_gateways(Deployment& deployment, const Strings& profiles, const Waiting& waiting) {
  const bool ok = switch_slots(deployment, profiles, Switch::stop, waiting);
  if (has(profiles, default_profile) || !has_running_gateway(deployment, default_profile)) return ok;
  for (const auto& profile : profiles) {
    if (is_multiplexed(deployment, profile))
      report::warning("gateway default goes on serving {}, since it multiplexes", profile);
  }
  return ok;
}

}  // namespace

bool is_multiplexed(Deployment& deployment, const std::string& profile) {
  return profile != default_profile && profile_exists(deployment.home(), profile).value_or(false) &&
         !deployment.is_run_by_cmd(profile) && deployment.multiplexing().serves(profile);
}

bool has_running_gateway(Deployment& deployment, const std::string& profile) {
  if (deployment.is_run_by_cmd(profile)) return true;
  const auto slot = open_slot(deployment, slot_entry(profile));
  if (!slot) return false;
  const auto controller = deployment.as(slot->controller);
  return slot->service.status().ignoring_error().up();
}

bool switch_gateways(Deployment& deployment, const Strings& profiles, Switch change, const Waiting& waiting) {
  if (change == Switch::stop) return stop_gateways(deployment, profiles, waiting);
  Strings multiplexed = profiles;
  // One that has run since before multiplexing was turned on is the only gateway of its profile.
  std::erase_if(multiplexed, [&](const std::string& profile) {
    return !is_multiplexed(deployment, profile) ||
           (change == Switch::start && has_running_gateway(deployment, profile));
  });
  if (multiplexed.empty() && !has(profiles, default_profile))
    return switch_slots(deployment, profiles, change, waiting);

  const bool is_up = has_running_gateway(deployment, default_profile);
  const bool is_cmd = deployment.is_run_by_cmd(default_profile);
  const Switch for_default = is_up && default_overlooks(deployment, multiplexed) ? Switch::restart : change;
  bool ok = is_cmd || (is_up && for_default == Switch::start) || stop_doubles(deployment, multiplexed);
  for (const auto& profile : multiplexed) {
    const auto recorded = ensure_wish(profile_directory(deployment.home(), profile), Wish::running);
    if (!recorded) report::error(recorded.error());
    ok = ok && recorded;
  }
  if (!multiplexed.empty())
    report::info("gateway default {} {}", for_default == change ? "serves" : "has to restart to serve",
                 join(multiplexed, ", "));

  Strings own = profiles;
  std::erase_if(own, [&](const std::string& profile) { return has(multiplexed, profile); });
  if (for_default != change) {
    std::erase(own, default_profile);
    ok = switch_slots(deployment, {default_profile}, for_default, waiting) && ok;
  } else if (!is_cmd || change == Switch::restart) {
    own.emplace_back(default_profile);
  }
  return switch_slots(deployment, own, change, waiting) && ok;
}

}  // namespace senary::hermes
