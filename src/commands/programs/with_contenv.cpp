#include "senary/commands/catalog.hpp"
#include "senary/container/run_directory.hpp"
#include "senary/sys/exec.hpp"
#include "senary/sys/files.hpp"

namespace senary::commands {
namespace {

constexpr auto options = std::to_array<Option>({
    {'a', "argv0", "NAME", "Run PROGRAM under this name"},
    {'l', "login", nullptr, "Put a dash before its name, as for a login shell"},
    {'c', "clear", nullptr, "Give it no variables after all"},
});

/// Our options are those of execline's `exec`, which carries them out.
Strings through_exec(const Invocation& call, const Strings& arguments) {
  Strings command{dir_name(own_executable()) + "/exec"};
  for (const auto& [option, value] : call.options) {
    command.push_back({'-', option->letter});
    if (option->value != nullptr) command.push_back(value);
  }
  command.emplace_back("--");
  command.insert(command.end(), arguments.begin(), arguments.end());
  return command;
}

/// The kernel passes all that follows the interpreter on a `#!` line as one argument.
Strings split_shebang_argument(const Strings& operands) {
  Strings arguments = split(operands[0], " \t");
  if (arguments.size() < 2 || exists(cwd, operands[0])) return operands;
  arguments.insert(arguments.end(), operands.begin() + 1, operands.end());
  return arguments;
}

/// A script whose `#!` line is with-contenv alone would hand itself back for ever.
bool would_loop(const std::string& program) {
  if (program.find('/') == std::string::npos) return false;
  const ScriptHead head(cwd, program);
  const auto shebang = head.shebang();
  return shebang && shebang->argument.empty() && base_name(shebang->interpreter) == "with-contenv";
}

Result<int> run(const Invocation& call) {
  if (call.operands[0].ends_with('\r')) {
    return fail(127, failure(ENOENT,
                             "unable to exec {}: the #! line ends in a carriage return (Windows line ends, CRLF); save "
                             "the script with LF line ends",
                             call.operands[0]));
  }
  const Strings arguments = split_shebang_argument(call.operands);
  if (would_loop(arguments[0])) {
    return fail(
        126, failure(ELOOP, "unable to exec {}: its #! line names no program after with-contenv; add one, such as sh",
                     arguments[0]));
  }
  const Environment environment = TRY(with_container_environment());
  const std::string search_path =
      text("{}:{}", environment.get("PATH").value_or(default_search_path), current_search_path());
  Program program(call.options.empty() ? arguments : through_exec(call, arguments),
                  {.environment = &environment, .shell_fallback = true, .search_path = search_path});
  return chain_load(program);
}

}  // namespace

constinit const Command with_contenv{
    .name = "with-contenv",
    .summary = "Run a program with the container's variables",
    .operands = "PROGRAM [ARGUMENT]...",
    .least_operands = 1,
    .most_operands = unlimited,
    .completes = Completes::programs,
    .options = options,
    .details =
        "Clears all variables but PATH, senary's own and the identity that senary gave the service, then reads\n"
        "/run/s6/container_environment. With S6_KEEP_ENV=1, or without that directory, it changes nothing.\n"
        "PROGRAM is looked for on the container's PATH, then on the caller's.\n"
        "It can start a script: #!/command/with-contenv bash -e",
    .run = run,
};

}  // namespace senary::commands
