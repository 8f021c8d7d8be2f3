#include "senary/sandbox/commands.hpp"
#include "senary/sandbox/kept_files.hpp"

namespace senary::sandbox {
namespace {

constexpr std::array options{task_option, profile_option};

Result<int> run(const Invocation& call) {
  const Task task = TRY(task_of(call));
  TRY(TRY(KeptFiles::of(task, TRY(path_bases()))).claim());
  return 0;
}

}  // namespace

constinit const Command claim_command{
    .name = "senary-sandbox claim",
    .summary = "Say which profile a task's kept files belong to, where open cannot tell",
    .options = options,
    .details = "The profile's next open takes them along, and every other profile starts with none.",
    .run = run,
};

}  // namespace senary::sandbox
