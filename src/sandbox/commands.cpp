#include "senary/sandbox/commands.hpp"

#include "senary/sandbox/kept_files.hpp"

namespace senary::sandbox {

Result<Task> task_of(const Invocation& call) {
  Task task{call.value(task_option.name).value_or("default"),
            call.value(profile_option.name).value_or(active_profile())};
  if (task.id.find("..") != std::string::npos)
    return usage_error("invalid task id {}: it names a directory, so it may not contain ..", quote(task.id));
  return task;
}

Result<PathBases> path_bases() { return PathBases{TRY(real_path(".")), std::string(variable("HOME"))}; }

Result<int> with_engine(const std::function<Result<int>(Engine&)>& work) {
  auto engine = Engine::connect();
  const Result<int> outcome = engine ? work(*engine) : engine.error();
  if (!outcome.failed_with(EINTR)) return outcome;
  return fail(128 + (engine ? engine->interruption() : SIGINT), outcome.error());
}

}  // namespace senary::sandbox
