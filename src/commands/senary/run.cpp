#include <unistd.h>

#include "senary/commands/catalog.hpp"
#include "senary/commands/running_spec.hpp"
#include "senary/commands/service_options.hpp"
#include "senary/launch/launcher.hpp"

namespace senary::commands {
namespace {

Result<int> run(const Invocation& call) {
  const std::string& name = call.operands[0];
  const RunningSpec found = TRY(find_running_spec(name));
  if (found.spec.schedule.empty())
    return failure(EINVAL, "{} has no --schedule; senary start and senary restart run other services", name);
  if (found.live_dir.empty())
    return failure(ENOENT, "{} has no live directory that can be trusted; senary apply or senary restart makes one",
                   name);
  if (chdir(found.live_dir.c_str()) != 0) return os_error("enter {}", found.live_dir);
  return launch::launch_job_now(found.spec);
}

}  // namespace

constinit const Command senary_run{
    .name = "senary run",
    .group = services_group,
    .summary = "Run a scheduled job now",
    .operands = "NAME",
    .least_operands = 1,
    .most_operands = 1,
    .completes = Completes::services,
    .details =
        "It waits for a run that is under way, shows the job's output and exits with its code.\nThis counts as the "
        "last run.",
    .run = run,
};

}  // namespace senary::commands
