#include "senary/commands/catalog.hpp"
#include "senary/commands/waiting_command.hpp"
#include "senary/sys/spawn.hpp"

namespace senary::commands {
namespace {

Result<int> run(const Invocation& call) {
  const WaitRequest request = TRY(WaitRequest::from(call));
  return act_and_wait({call.operands[0]}, request, [&](std::span<const ServiceDir>) -> Result<int> {
    TRY(spawn({.arguments = call.operands_from(1)}));
    return 0;
  });
}

}  // namespace

constinit const Command s6_svlisten1{
    .name = "s6-svlisten1",
    .summary = "Start a program, then wait until a service reaches a state",
    .operands = "SERVICEDIR PROGRAM [ARGUMENT]...",
    .least_operands = 2,
    .most_operands = unlimited,
    .completes = Completes::service_paths,
    .options = std::span(waiting_options).first(waiting_options.size() - 2),
    .details = "Exits 99 on timeout, and 1 if the service failed for good or lost its supervisor.",
    .run = run,
};

}  // namespace senary::commands
