#include "senary/commands/catalog.hpp"
#include "senary/commands/gateway_options.hpp"
#include "senary/hermes/profiles.hpp"
#include "senary/hermes/registration.hpp"
#include "senary/hermes/serving.hpp"

namespace senary::commands {
namespace {

constexpr auto options = with_deployment_options(
    Option{0, "start", nullptr, "Start it, now and at later boots"}, wait_ready_option, start_timeout_option,
    Option{0, "env", "NAME=VALUE", "Set a variable for it; may be repeated"},
    Option{0, "unset", "NAME", "Forget a variable that --env set; may be repeated"});

Result<hermes::Registration> read_registration(const Invocation& call) {
  const bool waits = call.has("wait-ready") || call.has("timeout");
  if (waits && !call.has("start")) return usage_error("--wait-ready and --timeout need --start");
  hermes::Registration wanted{.start = call.has("start") && !waits, .start_follows = waits};
  for (const auto& [option, value] : call.options) {
    const std::string_view kind = option->name;
    if (kind != "env" && kind != "unset") continue;
    const size_t equals = kind == "env" ? value.find('=') : value.size();
    if (equals == std::string::npos) return usage_error("--env needs NAME=VALUE, not {}", quote(value));
    const std::string name = value.substr(0, equals);
    if (!is_variable_name(name) || name.size() > hermes::longest_name) {
      return usage_error("invalid variable name {}: use up to {} letters, digits and _, with no digit first",
                         quote(name), hermes::longest_name);
    }
    wanted.variables.emplace_back(name, kind == "env" ? std::optional(value.substr(equals + 1)) : std::nullopt);
  }
  return wanted;
}

Result<int> run(const Invocation& call) {
  TRY(check_profile_names(call.operands));
  hermes::Registration wanted = TRY(read_registration(call));
  hermes::Waiting waiting = TRY(read_waiting(call));
  hermes::Deployment deployment = TRY(open_deployment(call));
  const bool is_multiplexed = call.has("start") && hermes::is_multiplexed(deployment, call.operands[0]);
  if (is_multiplexed && wanted.start) waiting.until = hermes::Waiting::told;
  if (is_multiplexed) wanted.start = wanted.start_follows = false;
  TRY(hermes::register_gateway(deployment, call.operands[0], wanted));
  if (!wanted.start_follows && !is_multiplexed) return 0;
  return hermes::switch_gateways(deployment, call.operands, hermes::Switch::start, waiting) ? 0 : 1;
}

}  // namespace

constinit const Command senary_gateway_register{
    .name = "senary gateway register",
    .group = gateway_group,
    .summary = "Put a profile's gateway under supervision",
    .operands = "NAME",
    .least_operands = 1,
    .most_operands = 1,
    .completes = Completes::profiles,
    .options = options,
    .details =
        "Returns once the gateway is supervised. It is down unless --start is given. Repeating the command\n"
        "applies the options and never stops the gateway.",
    .run = run,
};

}  // namespace senary::commands
