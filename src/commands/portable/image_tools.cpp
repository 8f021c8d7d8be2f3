// The portable utilities that hand over to a POSIX tool of the image.
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "senary/commands/catalog.hpp"
#include "senary/sys/files.hpp"
#include "senary/sys/signals.hpp"
#include "senary/sys/spawn.hpp"

namespace senary::commands {
namespace {

/// PATH is not searched: s6's programs work with any PATH, and run nothing that lies on it.
constexpr std::string_view tool_directories = "/usr/bin:/bin:/usr/local/bin:/usr/sbin:/sbin";
/// The tool gets this variable, which shows a wrapper script that calls us back.
constexpr const char* handed_over = "SENARY_HANDED_OVER";

/// A link back to senary or to execline does not count.
std::optional<std::string> find_tool(const std::string& name) {
  for (const auto& directory : split(tool_directories, ":")) {
    auto path = senary::find_program(name, directory);
    if (!path) continue;
    const std::string real = real_path(*path).ignoring_error();
    if (base_name(real) != "senary" && base_name(real) != "execline" && real != own_executable()) return path;
  }
  return std::nullopt;
}

/// Makes `command`, which starts with a tool's name, ready to run, and returns the variables to run it with.
Result<Environment> prepare_tool(Strings& command) {
  const std::string name = command[0];
  if (variable(handed_over) == name) return failure(ELOOP, "the image's {} calls this program back", name);
  if (const auto tool = find_tool(name)) {
    command[0] = *tool;
  } else if (const auto busybox = find_tool("busybox")) {
    command.insert(command.begin(), *busybox);
  } else {
    return failure(ENOENT, "it needs the image's {}, which is not in {}; install coreutils or busybox", name,
                   tool_directories);
  }
  return Environment::from({"LC_ALL=C", text("PATH={}", tool_directories), text("{}={}", handed_over, name)});
}

/// For a filter, which must get our signals. Its exit code is ours.
Result<int> become_tool(Strings command) {
  const Environment environment = TRY(prepare_tool(command));
  return chain_load(command, &environment);
}

/// For a tool that changes `files`. What it prints goes to stderr, and its failure becomes s6's 111.
Result<int> run_tool(Strings command, const Strings& files) {
  const Environment environment = TRY(prepare_tool(command));
  // Even after `--`, a lone dash means stdout to some tools.
  for (const auto& file : files) command.push_back(file.starts_with('-') ? "./" + file : file);
  std::signal(SIGCHLD, SIG_DFL);
  TRY(fill_standard_descriptors());
  const pid_t tool = TRY(spawn({.arguments = command,
                                .options = {.environment = &environment},
                                .redirections = {{.from = STDERR_FILENO, .to = STDOUT_FILENO}}}));
  return wait_for_child(tool) == 0 ? 0 : 111;
}

Result<unsigned> parse_mode(std::string_view digits) {
  const auto mode = parse_unsigned(digits, UINT32_MAX, 8);
  if (!mode) return usage_error("{} is not a mode in octal", quote(digits));
  return static_cast<unsigned>(*mode & 07777U);
}

/// With fewer than five digits, coreutils would keep a directory's setuid and setgid bits.
std::string exact_mode(unsigned mode) { return text("{:05o}", mode); }

Result<int> run_chmod(const Invocation& call) {
  const unsigned mode = TRY(parse_mode(call.operands[0]));
  return run_tool({"chmod", exact_mode(mode)}, {call.operands[1]});
}

constexpr auto mkdir_options = std::to_array<Option>({
    {'p', "parents", nullptr, "Make missing parents too, and accept a directory that exists"},
    {'v', "verbose", nullptr, "Name each new directory on stderr"},
    {'m', "mode", "MODE", "Give every new directory this octal mode, whatever the umask"},
});

Result<int> run_mkdir(const Invocation& call) {
  Strings command{"mkdir"};
  if (call.has("parents")) command.emplace_back("-p");
  if (call.has("verbose")) command.emplace_back("-v");
  if (const auto given = call.value("mode")) {
    const unsigned mode = TRY(parse_mode(*given)) & 01777U;
    // The tool's -m would not reach the parents, but the umask does.
    umask(~mode & 0777U);
    if ((mode & S_ISVTX) != 0) command.push_back(text("-m{:o}", mode));
  }
  Strings paths = call.operands;
  // With -p, s6 accepts whatever has the name already, such as a link whose target is yet to be made.
  if (call.has("parents")) std::erase_if(paths, [](const auto& path) { return exists(cwd, path, Links::refuse); });
  return paths.empty() ? 0 : run_tool(command, paths);
}

constexpr std::array mkfifo_options{
    Option{'m', "mode", "MODE", "Use this octal mode, whatever the umask (default 666)"}};

Result<int> run_mkfifo(const Invocation& call) {
  umask(~(TRY(parse_mode(call.value("mode").value_or("666"))) & 0666U) & 0777U);
  return run_tool({"mkfifo"}, call.operands);
}

/// s6-expr knows only integers, which the tool would otherwise treat as text.
Result<int> run_expr(const Invocation& call) {
  const Strings operators = split("+ - * / % ( ) = != < <= > >= | &");
  Strings command{"expr"};
  for (const auto& word : call.operands) {
    char* end = nullptr;
    const long long number = std::strtoll(word.c_str(), &end, 10);
    const bool is_number = end != word.c_str();
    if (!is_number && std::find(operators.begin(), operators.end(), word) == operators.end()) {
      return fail(2, failure(EINVAL, "invalid expression: {} is neither an integer nor an operator", quote(word)));
    }
    command.push_back(is_number ? text("{}", number) : word);
  }
  return call.operands.empty() ? fail(2, failure(EINVAL, "no expression")) : become_tool(command);
}

}  // namespace

constinit const Command s6_cat{
    .name = "s6-cat",
    .summary = "Copy stdin to stdout",
    .most_operands = unlimited,
    .raw_arguments = true,
    .run = [](const Invocation&) { return become_tool({"cat"}); },
};

constinit const Command s6_chmod{
    .name = "s6-chmod",
    .summary = "Give one file an octal mode",
    .operands = "MODE FILE",
    .least_operands = 2,
    .most_operands = unlimited,
    .raw_arguments = true,
    .run = run_chmod,
};

constinit const Command s6_expr{
    .name = "s6-expr",
    .summary = "Print the value of an expression of integers",
    .operands = "EXPRESSION...",
    .most_operands = unlimited,
    .raw_arguments = true,
    .details = "Exits 1 if the value is 0, and 2 if the expression is invalid.",
    .run = run_expr,
};

constinit const Command s6_mkdir{
    .name = "s6-mkdir",
    .summary = "Make directories",
    .operands = "DIR...",
    .most_operands = unlimited,
    .options = mkdir_options,
    .run = run_mkdir,
};

constinit const Command s6_mkfifo{
    .name = "s6-mkfifo",
    .summary = "Make FIFOs",
    .operands = "FIFO...",
    .least_operands = 1,
    .most_operands = unlimited,
    .options = mkfifo_options,
    .run = run_mkfifo,
};

constinit const Command s6_rmrf{
    .name = "s6-rmrf",
    .summary = "Remove files and whole directories",
    .operands = "FILE...",
    .least_operands = 1,
    .most_operands = unlimited,
    .raw_arguments = true,
    .run =
        [](const Invocation& call) {
          return run_tool({"rm", "-rf"}, call.operands);
        },
};

constinit const Command s6_touch{
    .name = "s6-touch",
    .summary = "Make files, or set their times to now",
    .operands = "FILE...",
    .least_operands = 1,
    .most_operands = unlimited,
    .raw_arguments = true,
    .run = [](const Invocation& call) { return run_tool({"touch"}, call.operands); },
};

}  // namespace senary::commands
