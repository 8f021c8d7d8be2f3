#include <algorithm>

#include "senary/cli/json.hpp"
#include "senary/commands/catalog.hpp"
#include "senary/commands/gateway_options.hpp"
#include "senary/hermes/boot.hpp"
#include "senary/hermes/profiles.hpp"
#include "senary/hermes/reconciler.hpp"

namespace senary::commands {
namespace {

using namespace hermes;

constexpr auto options = with_deployment_options(
    Option{0, "dry-run", nullptr, "Show the plan and change nothing"}, Option{0, "json", nullptr, "Print a JSON array"},
    Option{0, "only", "NAME", "Look at this profile alone; may be repeated (default: $SENARY_PROFILES, else all)"},
    Option{0, "multiplex", nullptr, "Take default to serve the other profiles, whatever Hermes's settings say"},
    Option{0, "boot", nullptr, "For cont-init: ask for no scan, and take the container's CMD into account"});

Result<std::optional<Strings>> chosen_profiles(const Invocation& call) {
  Strings names = call.values("only");
  TRY(check_profile_names(names));
  if (names.empty()) names = split(variable("SENARY_PROFILES"), ", \t\r\n");
  return names.empty() ? std::nullopt : std::optional(names);
}

std::string show(const std::vector<PlanEntry>& entries, bool json) {
  std::vector<JsonObject> objects;
  std::string lines;
  for (const PlanEntry& entry : entries) {
    if (json) {
      objects.emplace_back()
          .string("profile", entry.profile)
          .string("prior_state", entry.prior_state)
          .string("action", action_name(entry.action));
    } else {
      lines += text("reconcile: {}\n", describe_entry(entry));
    }
  }
  return json ? json_array(objects) : lines;
}

Policy make_policy(Deployment& deployment, const Survey& survey, const Boot& boot, bool at_boot) {
  // Like Hermes, this pays no heed to the active profile.
  const bool cmd_asks_for_default = boot.hands_over && (boot.gateway() == "" || boot.gateway() == default_profile);
  Policy policy{.bootstrap =
                    at_boot && (variable("HERMES_GATEWAY_BOOTSTRAP_STATE") == "running" || cmd_asks_for_default)};
  const Multiplexing& multiplexing = deployment.multiplexing();
  for (const FoundProfile& profile : survey.profiles) {
    if (profile.state.wants_up() && multiplexing.serves(profile.name)) policy.multiplexed.insert(profile.name);
  }
  if (const std::string& profile = deployment.cmd_profile(); !profile.empty()) {
    policy.run_by_cmd = profile;
    if (at_boot) report::warning("CMD runs gateway {} itself, unsupervised, so its slot stays down", quote(profile));
  }
  return policy;
}

Result<int> leave_to_hermes(const Release& release, bool may_run_it) {
  const std::string reason =
      text("{}: senary does not understand this Hermes: {}", release.doubtful_file, release.doubt);
  if (!may_run_it) return failure(ENOTSUP, "{}; its own reconciler makes the slots, unless you give --scandir", reason);
  report::warning("{}; leaving the slots to its own reconciler", reason);
  return chain_load(own_reconciler());
}

Result<int> run(const Invocation& call) {
  const auto only = TRY(chosen_profiles(call));
  const bool at_boot = call.has("boot");
  const bool dry_run = call.has("dry-run");
  if (const Release release = identify_release(); !release.doubt.empty() && !call.has("scandir"))
    return leave_to_hermes(release, at_boot && !dry_run);
  const Boot boot = inspect_boot();
  if (at_boot && boot.is_web_server()) {
    report::info("this container runs the dashboard or its backend, so it gets no gateways");
    TRY(print(show({}, call.has("json"))));
    return 0;
  }
  Deployment deployment = TRY(open_deployment(call, !dry_run));
  const Survey survey = TRY(survey_deployment(deployment, only));
  std::vector<PlanEntry> plan = make_plan(survey, make_policy(deployment, survey, boot, at_boot));
  const bool complete = dry_run || apply_plan(deployment, plan, !at_boot);
  if (!dry_run) report::check(append_boot_log(deployment.home(), plan));
  report::check(print(show(plan, call.has("json"))));
  return complete ? 0 : 1;
}

}  // namespace

constinit const Command senary_reconcile{
    .name = "senary reconcile",
    .group = gateway_group,
    .summary = "Give every profile a slot, and remove those of deleted profiles",
    .options = options,
    .details =
        "A new slot is up or down as the profile's gateway_state.json says. A slot that exists is left alone.\n"
        "Exits 1 only if a valid profile got no slot.",
    .run = run,
};

}  // namespace senary::commands
