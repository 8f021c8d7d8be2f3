#include "senary/client/service_dir.hpp"
#include "senary/commands/catalog.hpp"

namespace senary::commands {
namespace {

Result<int> run(const Invocation& call) {
  const auto service = ServiceDir::open(call.operands[0]);
  if (service.failed_with(ENOENT)) return 1;
  if (!service) return service.error();
  return TRY(service->supervised()) ? 0 : 1;
}

}  // namespace

constinit const Command s6_svok{
    .name = "s6-svok",
    .summary = "Tell whether a service directory is supervised",
    .operands = "SERVICEDIR",
    .least_operands = 1,
    .most_operands = unlimited,
    .completes = Completes::service_paths,
    .details = "Exits 0 if it is and 1 if it is not.",
    .run = run,
};

}  // namespace senary::commands
