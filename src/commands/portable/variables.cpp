// The portable utilities for variables. They keep the variables in their order, which an Environment would not.
#include <unistd.h>

#include "senary/commands/catalog.hpp"
#include "senary/sys/directory.hpp"
#include "senary/sys/exec.hpp"

namespace senary::commands {
namespace {

Strings own_entries() {
  Strings entries;
  for (char** entry = environ; *entry != nullptr; ++entry) entries.emplace_back(*entry);
  return entries;
}

constexpr std::array env_options{Option{'i', "ignore-environment", nullptr, "Start with no variables"}};

Result<int> run_env(const Invocation& call) {
  Strings entries = call.has("ignore-environment") ? Strings() : own_entries();
  size_t used = 0;
  for (const auto& word : call.operands) {
    const size_t equals = word.find('=');
    if (equals == std::string::npos) break;
    std::erase_if(entries, [&](const std::string& entry) { return entry.starts_with(word.substr(0, equals + 1)); });
    entries.push_back(word);
    ++used;
  }
  if (used == call.operands.size()) {
    for (const auto& entry : entries) TRY(print(entry + '\n'));
    return 0;
  }
  // Prepared first, so that it is looked for on the caller's PATH.
  Program program(call.operands_from(used), {});
  const CStrings pointers(entries);
  char** const own = std::exchange(environ, const_cast<char**>(pointers.get()));
  const int code = chain_load(program);
  environ = own;
  return code;
}

constexpr auto printenv_options = std::to_array<Option>({
    {'n', "no-final", nullptr, "Print no delimiter after the last variable"},
    {'0', "null", nullptr, "End each variable with a NUL"},
    {'d', "delimiter", "CHARACTER", "End each with this (default: a newline); if it is empty, print netstrings"},
});

Result<int> run_printenv(const Invocation& call) {
  const std::string delimiter =
      call.has("null") ? std::string(1, '\0') : call.value("delimiter").value_or("\n").substr(0, 1);
  std::string output;
  for (const auto& entry : own_entries()) {
    output += delimiter.empty() ? text("{}:{},", entry.size(), entry) : entry + delimiter;
  }
  if (call.has("no-final") && !output.empty()) output.resize(output.size() - delimiter.size());
  TRY(print(output));
  return 0;
}

constexpr auto dumpenv_options = std::to_array<Option>({
    {'n', "no-newline", nullptr, "Write each value as it is (the default)"},
    {'N', "newline", nullptr, "Add a newline to each value"},
    {'m', "mode", "MODE", "Make a missing DIR with this octal mode, less the umask (default 755)"},
});

Result<int> run_dumpenv(const Invocation& call) {
  const std::string& path = call.operands[0];
  const auto mode = parse_unsigned(call.value("mode").value_or("755"), 07777, 8);
  if (!mode) return usage_error("{} is not a mode in octal", quote(*call.value("mode")));
  if (mkdir(path.c_str(), static_cast<mode_t>(*mode)) != 0 && errno != EEXIST) return os_error("make {}", path);
  const Fd dir = TRY(enter_directory(cwd, path));
  const mode_t mask = umask(0);
  const Environment environment = Environment::current();
  for (const auto& [name, value] : environment.values()) {
    if (name.find('/') != std::string::npos) return failure(EINVAL, "the variable {} cannot name a file", quote(name));
    // The name of the temporary file has `=`, which no variable's has.
    const std::string temporary = text("={}", getpid());
    TRY(remove_file(dir, temporary));
    TRY(create_file(dir, temporary, call.last_of("nN", 'n') == 'N' ? value + '\n' : value, 0666 & ~mask));
    const auto renamed = rename_at(dir, temporary, name);
    if (renamed) continue;
    best_effort(remove_file(dir, temporary));
    return within(path, renamed.error());
  }
  return 0;
}

}  // namespace

constinit const Command s6_dumpenv{
    .name = "s6-dumpenv",
    .summary = "Write each variable to a file of its name",
    .operands = "DIR",
    .least_operands = 1,
    .most_operands = unlimited,
    .completes = Completes::directories,
    .options = dumpenv_options,
    .run = run_dumpenv,
};

constinit const Command s6_env{
    .name = "s6-env",
    .summary = "Run a program with changed variables, or print them",
    .operands = "[NAME=VALUE]... [PROGRAM [ARGUMENT]...]",
    .most_operands = unlimited,
    .completes = Completes::programs,
    .options = env_options,
    .details = "PROGRAM is looked for on the caller's PATH.",
    .run = run_env,
};

constinit const Command s6_printenv{
    .name = "s6-printenv",
    .summary = "Print all variables",
    .most_operands = unlimited,
    .options = printenv_options,
    .run = run_printenv,
};

}  // namespace senary::commands
