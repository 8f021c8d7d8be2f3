#include "senary/commands/catalog.hpp"
#include "senary/commands/gateway_options.hpp"
#include "senary/hermes/registration.hpp"

namespace senary::commands {
namespace {

constexpr auto options = with_deployment_options();

Result<int> run(const Invocation& call) {
  TRY(check_profile_names(call.operands));
  hermes::Deployment deployment = TRY(open_deployment(call));
  TRY(hermes::unregister_gateway(deployment, call.operands[0]));
  return 0;
}

}  // namespace

constinit const Command senary_gateway_unregister{
    .name = "senary gateway unregister",
    .group = gateway_group,
    .summary = "Stop a gateway and remove its slot",
    .operands = "NAME",
    .least_operands = 1,
    .most_operands = 1,
    .completes = Completes::profiles,
    .options = options,
    .details = "The profile and its logs stay. A gateway that has no slot counts as removed.",
    .run = run,
};

}  // namespace senary::commands
