#include "senary/commands/catalog.hpp"
#include "senary/launch/launcher.hpp"

namespace senary::commands {
namespace {

Result<int> run(const Invocation& call) {
  const std::string& path = call.operands[0];
  // The supervisor passes a longrun's name, and a oneshot's is that of its definition.
  const std::string name = call.operands.size() > 1 ? call.operands[1] : std::string(base_name(dir_name(path)));
  report::set_program(text("senary launch {}", name));
  return launch::launch_script(path);
}

}  // namespace

constinit const Command senary_launch{
    .name = "senary launch",
    .summary = "Run a script that senary add has written, which names this command in its #! line",
    .operands = "SCRIPT [NAME]",
    .least_operands = 1,
    .most_operands = 2,
    .raw_arguments = true,
    .run = run,
};

}  // namespace senary::commands
