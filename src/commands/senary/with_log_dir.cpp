#include "senary/commands/catalog.hpp"
#include "senary/launch/surroundings.hpp"

namespace senary::commands {
namespace {

constexpr auto options = std::to_array<Option>({
    {0, "user", "USER", "Give a new directory to this user"},
});

Result<int> run(const Invocation& call) {
  const std::string& dir = call.operands[0];
  if (!dir.starts_with('/')) return usage_error("{} is not an absolute path", quote(dir));
  TRY(launch::prepare_log_directory(dir, call.value("user").value_or("")));
  return chain_load(call.operands_from(1));
}

}  // namespace

constinit const Command senary_with_log_dir{
    .name = "senary with-log-dir",
    .group = "In run scripts",
    .summary = "Make a log directory, and run a logger as its owner",
    .operands = "DIR PROGRAM [ARGUMENT]...",
    .least_operands = 2,
    .most_operands = unlimited,
    .completes = Completes::programs,
    .options = options,
    .details =
        "Root becomes the first other user who owns DIR or a part of its path, so no link can redirect root.\n"
        "If others may write to a part of the path, root becomes USER, or else nobody.",
    .run = run,
};

}  // namespace senary::commands
