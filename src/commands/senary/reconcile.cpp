#include <algorithm>

#include "senary/cli/json.hpp"
#include "senary/commands/catalog.hpp"
#include "senary/commands/gateway_options.hpp"
#include "senary/hermes/boot.hpp"
#include "senary/hermes/profiles.hpp"
#include "senary/hermes/reconciler.hpp"
#include "senary/hermes/survey.hpp"

namespace senary::commands {
namespace {

using namespace hermes;

constexpr auto options = with_site_options(
    Option{0, "dry-run", nullptr, "Show the plan and change nothing"}, Option{0, "json", nullptr, "Print a JSON array"},
    Option{0, "only", "NAME", "Look at this profile alone; may be repeated (default: $SENARY_PROFILES, else all)"},
    Option{0, "multiplex", nullptr, "Start only default, if any profile wants to be up"},
    Option{0, "boot", nullptr, "For cont-init: ask for no scan, and take the container's CMD into account"});

Result<std::optional<Strings>> chosen_profiles(const Invocation& call) {
  Strings names = call.values("only");
  TRY(check_profile_names(names));
  if (names.empty()) names = split(variable("SENARY_PROFILES"), ", \t\r\n");
  return names.empty() ? std::nullopt : std::optional(names);
}

std::string show(const std::vector<Step>& steps, bool json) {
  std::vector<JsonObject> objects;
  std::string lines;
  for (const Step& step : steps) {
    if (json) {
      objects.emplace_back()
          .string("profile", step.profile)
          .string("prior_state", step.prior_state)
          .string("action", action_name(step.action));
    } else {
      lines += text("reconcile: {}\n", describe_step(step));
    }
  }
  return json ? json_array(objects) : lines;
}

Result<int> run(const Invocation& call) {
  const auto only = TRY(chosen_profiles(call));
  const bool at_boot = call.has("boot");
  const bool dry_run = call.has("dry-run");
  const Boot boot = at_boot ? inspect_boot() : Boot();
  if (boot.is_dashboard()) {
    report::info("this container runs the dashboard, so it gets no gateways");
    TRY(print(show({}, call.has("json"))));
    return 0;
  }
  const Policy policy{
      .multiplex = call.has("multiplex") || is_true(variable("GATEWAY_MULTIPLEX_PROFILES")),
      .bootstrap = at_boot && variable("HERMES_GATEWAY_BOOTSTRAP_STATE") == "running",
      .hold_default = boot.runs_own_gateway(),
  };
  if (policy.hold_default) {
    report::warning(
        "init is not PID 1, so Hermes runs CMD 'gateway run' itself, unsupervised; gateway default stays down");
  }

  Site site = TRY(open_site(call, !dry_run));
  std::vector<Step> plan = make_plan(TRY(survey_site(site, only)), policy);
  const bool complete = dry_run || apply_plan(site, plan, !at_boot);
  if (!dry_run) report::check(append_boot_log(site.home(), plan));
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
