#include <algorithm>

#include "senary/commands/catalog.hpp"
#include "senary/protocol/command_line.hpp"
#include "senary/sys/exec.hpp"
#include "senary/sys/files.hpp"

namespace senary::commands {
namespace {

/// Any copy of senary counts, or two of them would forward to each other for ever.
bool is_senary(const std::string& path) {
  const std::string real = real_path(path).value_or("");
  return base_name(real) == "senary" || real == own_executable();
}

Result<int> run(const Invocation& call) {
  const std::string path(variable("PATH").empty() ? default_search_path : variable("PATH"));
  Environment environment = Environment::current();
  const Strings on_path = split(path, ":");
  // In front, because some of execline's programs share a name with others, such as cd and wait.
  if (is_directory(cwd, debian_execline) &&
      std::find(on_path.begin(), on_path.end(), debian_execline) == on_path.end()) {
    environment.set("PATH", text("{}:{}", debian_execline, path));
  }
  for (const auto& directory : split(text("{}:{}:/usr/bin:/usr/local/bin:/bin", path, debian_execline), ":")) {
    const auto program = senary::find_program("execlineb", directory);
    if (!program || is_senary(*program)) continue;
    Strings arguments = call.operands;
    arguments.insert(arguments.begin(), *program);
    return chain_load(arguments, &environment);
  }
  return fail(127, failure(ENOENT, "this image has no execline to forward to; install the execline package"));
}

}  // namespace

constinit const Command execlineb{
    .name = "execlineb",
    .summary = "Run the execlineb that the image has installed",
    .operands = "[ARGUMENT]...",
    .most_operands = unlimited,
    .completes = Completes::files,
    .raw_arguments = true,
    .details =
        "Looks on PATH, then in /usr/lib/execline/bin, /usr/bin, /usr/local/bin and /bin, and passes the\n"
        "arguments on untouched. Exits 127 if the execline package is not installed.",
    .run = run,
};

}  // namespace senary::commands
