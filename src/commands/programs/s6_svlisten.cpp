#include <algorithm>

#include "senary/commands/catalog.hpp"
#include "senary/commands/waiting_command.hpp"
#include "senary/sys/spawn.hpp"

namespace senary::commands {
namespace {

Result<int> run(const Invocation& call) {
  WaitRequest request = TRY(WaitRequest::from(call));
  const auto end = std::find(call.operands.begin(), call.operands.end(), "");
  if (end == call.operands.end()) return usage_error("the service directories must end with an empty argument");
  Strings paths(call.operands.begin(), end);
  const Strings program(end + 1, call.operands.end());
  if (program.empty()) return usage_error("no program follows the service directories");
  if (paths.empty()) return chain_load(program);
  // execline puts a space before each word of a block.
  for (auto& path : paths) {
    if (path[0] == ' ') path.erase(0, 1);
  }
  if (request.quorum == Quorum::any && (request.goal == Goal::restarted || request.goal == Goal::restarted_ready)) {
    report::warning("-o does not work with -r or -R; waiting for all of the services");
    request.quorum = Quorum::all;
  }
  return act_and_wait(paths, request, [&](std::span<const ServiceDir>) -> Result<int> {
    TRY(spawn({.arguments = program}));
    return 0;
  });
}

}  // namespace

constinit const Command s6_svlisten{
    .name = "s6-svlisten",
    .summary = "Start a program, then wait until services reach a state",
    .operands = "SERVICEDIR... \"\" PROGRAM [ARGUMENT]...",
    .least_operands = 2,
    .most_operands = unlimited,
    .completes = Completes::service_paths,
    .options = waiting_options,
    .details = waiting_exit_codes,
    .run = run,
};

}  // namespace senary::commands
