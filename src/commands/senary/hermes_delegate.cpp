#include <unistd.h>

#include "senary/client/delegation.hpp"
#include "senary/commands/catalog.hpp"
#include "senary/container/run_directory.hpp"
#include "senary/hermes/deployment.hpp"

namespace senary::commands {
namespace {

Result<int> run(const Invocation& /*call*/) {
  const Identity user = TRY(resolve_identity(hermes::service_user));
  if (user.uid == geteuid()) return 0;
  const std::string path = default_scan_path();
  const bool holds_slots = hermes::find_scan_path(hermes::identify_release()).ignoring_error() == path;
  const auto errors =
      delegate_scan_directory(path, {user.uid, user.gid}, holds_slots ? Share::everything : Share::services);
  for (const auto& error : errors) report::error(error);
  return errors.empty() ? 0 : 1;
}

}  // namespace

constinit const Command senary_hermes_delegate{
    .name = "senary hermes delegate",
    .summary = "Let hermes control the image's services",
    .details = "As senary delegate hermes, but root keeps the scan directory if this Hermes has its slots elsewhere.",
    .run = run,
};

}  // namespace senary::commands
