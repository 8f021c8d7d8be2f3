#include <unistd.h>

#include <array>

#include "senary/account/identity.hpp"
#include "senary/client/delegation.hpp"
#include "senary/commands/catalog.hpp"
#include "senary/container/run_directory.hpp"

namespace senary::commands {
namespace {

constexpr auto options = std::to_array<Option>({
    {0, "scandir", "DIR", "The scan directory (default: $S6_PROFILE_GATEWAY_SCANDIR, else /run/service)"},
});

Result<int> run(const Invocation& call) {
  const Identity user = TRY(resolve_identity(call.operands[0]));
  if (user.uid == geteuid()) return 0;
  const Owner delegate{user.uid, user.gid};
  std::vector<Error> errors;
  if (call.operands.size() == 1)
    errors = delegate_scan_directory(call.value("scandir").value_or(default_scan_path()), delegate);
  for (const auto& path : call.operands_from(1)) {
    if (const auto done = delegate_service(path, delegate); !done) errors.push_back(done.error());
  }
  for (const auto& error : errors) report::error(error);
  return errors.empty() ? 0 : 1;
}

}  // namespace

constinit const Command senary_delegate{
    .name = "senary delegate",
    .group = "Services",
    .summary = "Let a user control services",
    .operands = "USER [SERVICEDIR]...",
    .least_operands = 1,
    .most_operands = unlimited,
    .completes = Completes::users,
    .options = options,
    .details =
        "USER's primary group may then command, query and wait for each service and its logger.\n"
        "With no SERVICEDIR: every service in the scan directory but s6rc-* and s6-linux-*. USER also gets\n"
        "the scan directory, to add and remove services, and may command the scanner.\n"
        "What USER owns is left alone. Run by USER, it does nothing.",
    .run = run,
};

}  // namespace senary::commands
