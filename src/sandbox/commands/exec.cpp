#include "senary/sandbox/commands.hpp"
#include "senary/sandbox/execution.hpp"
#include "senary/sandbox/inventory.hpp"

namespace senary::sandbox {
namespace {

/// As the engines do, so that it stands out from the command's own codes.
constexpr int could_not_run = 125;

constexpr auto options = std::to_array<Option>({
    task_option,
    profile_option,
    {0, "cwd", "DIR", "Run it there (default: /workspace)"},
    {0, "timeout", "SECONDS", "End it after this long (default: 0, never)"},
});

Result<int> run(const Invocation& call) {
  const Task task = TRY(task_of(call));
  const auto directory = call.value("cwd");
  const Millis timeout(TRY(thousandths_of(call, "timeout", 0)));
  const Execution execution{call.operands, directory ? PathBases{workspace, "/root"}.absolute(*directory) : "",
                            timeout};
  const auto code = with_engine([&](Engine& engine) -> Result<int> {
    const std::vector<Container> containers = TRY(containers_of(engine, task));
    if (containers.empty()) return failure(ESRCH, "{} has no container; run senary-sandbox open", task.describe());
    if (!containers[0].running()) {
      return failure(ESRCH, "the container of {} is not running ({}); run senary-sandbox open", task.describe(),
                     containers[0].state);
    }
    return execute(engine, containers[0], execution);
  });
  return code ? *code : fail(could_not_run, code.error());
}

}  // namespace

constinit const Command exec_command{
    .name = "senary-sandbox exec",
    .summary = "Run a command in a task's container",
    .operands = "[--] PROGRAM [ARGUMENT]...",
    .least_operands = 1,
    .most_operands = unlimited,
    .completes = Completes::programs,
    .options = options,
    .details =
        "Passes on stdin, stdout, stderr and the exit code. A timeout (124) or an interrupt (130) ends the command\n"
        "and all that it has started. Exits 125 if there is no engine or no running container.",
    .run = run,
};

}  // namespace senary::sandbox
