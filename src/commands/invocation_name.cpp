#include "senary/commands/invocation_name.hpp"

#include "senary/commands/catalog.hpp"
#include "senary/container/command_script.hpp"
#include "senary/sys/files.hpp"
#include "senary/sys/memory.hpp"

namespace senary::commands {
namespace {

constexpr int most_links = 40;

/// The last name of a program among the links from `path` to the executable. nullptr if they lead elsewhere.
const Command* program_behind(std::string path) {
  const Command* last = nullptr;
  for (int links = 0; links < most_links; ++links) {
    const auto target = read_link(cwd, path);
    if (!target) break;
    if (const Command* named = find_program(base_name(path))) last = named;
    path = target->starts_with('/') ? *target : text("{}/{}", dir_name(path), *target);
  }
  return base_name(path) == "senary" ? last : nullptr;
}

/// After a search of PATH, only the kernel's record has the path. For a script's interpreter, only `name` has it.
const Command* linked_program(std::string_view name) {
  if (name.find('/') == std::string_view::npos) return program_behind(executed_path());
  return program_behind(std::string(name));
}

/// `arguments` start with the script's path.
int run_script(const Command& program, std::span<char*> arguments) {
  const std::string content = command_script::content(program.name);
  const auto found = read_file(cwd, arguments[0], content.size());
  if (found ? *found == content : !found.failed_with(EFBIG)) return run_command(program, arguments);
  Strings command{"/bin/sh", "-e", "--"};
  command.insert(command.end(), arguments.begin(), arguments.end());
  return chain_load(command);
}

}  // namespace

int run_as_invoked(std::span<char*> arguments) {
  if (arguments.empty()) return 2;
  exit_when_memory_runs_out(1);
  if (const Command* program = linked_program(arguments[0])) return run_command(*program, arguments);
  if (arguments.size() > 2 && base_name(arguments[0]) == "senary") {
    const std::string_view first = arguments[1];
    const bool is_script = first.starts_with(command_script::option);
    if (const Command* program = is_script ? find_program(first.substr(command_script::option.size())) : nullptr)
      return run_script(*program, arguments.subspan(2));
  }
  return dispatch(arguments);
}

}  // namespace senary::commands
