#include "senary/sandbox/commands.hpp"
#include "senary/sandbox/inventory.hpp"
#include "senary/sandbox/kept_files.hpp"

namespace senary::sandbox {
namespace {

constexpr auto options = std::to_array<Option>({
    task_option,
    profile_option,
    {0, "remove", nullptr, "Stop and remove it even if it is not ephemeral"},
});

Result<> remove(Engine& engine, const Container& container) {
  note_user_of_kept_files(container);
  return stop_and_remove(engine, container);
}

Result<int> run(const Invocation& call) {
  const Task task = TRY(task_of(call));
  return with_engine([&](Engine& engine) -> Result<int> {
    const std::vector<Container> containers = TRY(containers_of(engine, task));
    if (containers.empty()) {
      report::info("{} has no container", task.describe());
    } else if (call.has("remove")) {
      for (const Container& container : containers) TRY(remove(engine, container));
    } else if (containers[0].has(label::ephemeral)) {
      TRY(remove(engine, containers[0]));
    }
    return 0;
  });
}

}  // namespace

constinit const Command close_command{
    .name = "senary-sandbox close",
    .summary = "Finish with a task's container, which runs on unless it is ephemeral",
    .options = options,
    .details =
        "A container that is to be removed has 10 seconds to stop. Directories on the host stay.\n"
        "If the task has several containers, --remove removes all; without it, only the one that exec uses is closed.",
    .run = run,
};

}  // namespace senary::sandbox
