#include <array>

#include "senary/commands/catalog.hpp"
#include "senary/sys/exec.hpp"

namespace senary::commands {
namespace {

constexpr auto options = std::to_array<Option>({
    {'i', "strict", nullptr, "Fail if DIR does not exist (the default)"},
    {'I', "optional", nullptr, "Go on if DIR does not exist"},
    {'f', "whole-file", nullptr, "Take all of each file, not its first line"},
    {'n', "no-chomp", nullptr, "Keep trailing blanks or, with -f, the final newline"},
    {'L', "no-clamp", nullptr, "Read beyond the first 4095 bytes of each file"},
    {'c', "nul", "CHARACTER", "What a NUL becomes (default: a newline)"},
});

Result<int> run(const Invocation& call) {
  const std::string nul = call.value("nul").value_or("\n");
  if (nul.empty()) return failure(EINVAL, "-c needs a character: a variable cannot hold a NUL");
  const VariableFormat format{.whole_file = call.has("whole-file"),
                              .chomp = !call.has("no-chomp"),
                              .clamp = !call.has("no-clamp"),
                              .nul_becomes = nul[0]};
  Environment environment = Environment::current();
  const auto loaded = load_variables(environment, cwd, call.operands[0], format);
  if (!loaded.failed_with(ENOENT) || call.last_of("iI", 'i') == 'i') TRY(loaded);
  Program program(call.operands_from(1), {.environment = &environment, .search_path = current_search_path()});
  return chain_load(program);
}

}  // namespace

constinit const Command s6_envdir{
    .name = "s6-envdir",
    .summary = "Run a program with variables from a directory",
    .operands = "DIR PROGRAM [ARGUMENT]...",
    .least_operands = 2,
    .most_operands = unlimited,
    .completes = Completes::directories,
    .options = options,
    .details =
        "Each file sets the variable of its name, and an empty file unsets it.\n"
        "Names that start with a dot or hold = are skipped. PROGRAM is looked for on the caller's PATH.",
    .run = run,
};

}  // namespace senary::commands
