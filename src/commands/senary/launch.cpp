#include "senary/commands/catalog.hpp"
#include "senary/launch/launcher.hpp"

namespace senary::commands {
namespace {

Result<int> run(const Invocation& call) {
  const std::string& path = call.operands[0];
  // The supervisor passes a longrun's name, third to `finish`. A oneshot's is that of its definition.
  const size_t place = call.operands.size() > 3 ? 3 : 1;
  const std::string name = call.operands.size() > place ? call.operands[place] : std::string(base_name(dir_name(path)));
  report::set_program(text("senary launch {}", name));
  return launch::launch_script(path, call.operands_from(1));
}

}  // namespace

constinit const Command senary_launch{
    .name = "senary launch",
    .summary = "Run a script that senary add has written, which names this command in its #! line",
    .operands = "SCRIPT [ARGUMENT]...",
    .least_operands = 1,
    .most_operands = unlimited,
    .raw_arguments = true,
    .run = run,
};

}  // namespace senary::commands
