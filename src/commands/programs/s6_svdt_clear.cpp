#include "senary/commands/catalog.hpp"
#include "senary/sys/directory.hpp"

namespace senary::commands {
namespace {

Result<int> run(const Invocation& call) {
  const Fd supervise = TRY(enter_directory(cwd, call.operands[0] + "/supervise"));
  if (const auto cleared = replace_file(supervise, "death_tally", ""); !cleared)
    return within(call.operands[0], cleared.error());
  return 0;
}

}  // namespace

constinit const Command s6_svdt_clear{
    .name = "s6-svdt-clear",
    .summary = "Forget a service's deaths",
    .operands = "SERVICEDIR",
    .least_operands = 1,
    .most_operands = unlimited,
    .completes = Completes::service_paths,
    .run = run,
};

}  // namespace senary::commands
