// The portable utilities that print what no POSIX tool prints in quite the same way.
#include <algorithm>

#include "senary/commands/catalog.hpp"
#include "senary/sys/directory.hpp"

namespace senary::commands {
namespace {

constexpr Option no_newline{'n', "no-newline", nullptr, "Print no final newline"};
constexpr std::array name_options{no_newline};

Result<int> print_line(const Invocation& call, std::string_view line) {
  TRY(print(text("{}{}", line, call.has(no_newline.name) ? "" : "\n")));
  return 0;
}

constexpr std::array echo_options{
    no_newline, Option{'s', "separator", "CHARACTER", "Put this between the words (default: a space; empty: a NUL)"}};

Result<int> run_echo(const Invocation& call) {
  const char separator = call.value("separator").value_or(" ")[0];
  return print_line(call, join(call.operands, {&separator, 1}));
}

Result<int> run_basename(const Invocation& call) {
  const std::string& path = call.operands[0];
  std::string_view name = base_name(path);
  if (name.empty()) name = path.empty() ? "." : "/";
  if (call.operands.size() > 1 && name != call.operands[1] && name.ends_with(call.operands[1])) {
    name.remove_suffix(call.operands[1].size());
  }
  return print_line(call, name);
}

constexpr auto ls_options = std::to_array<Option>({
    {'0', "null", nullptr, "End each name with a NUL"},
    {'a', "hidden", nullptr, "List names that start with a dot too, but not . and .."},
    {'A', "all", nullptr, "List those two as well"},
    {'x', "exclude", "NAME", "Leave this name out"},
});

Result<int> run_ls(const Invocation& call) {
  const char shown = call.last_of("aA", '\0');
  const auto excluded = call.value("exclude");
  Strings names = TRY(list_directory(cwd, call.operands[0]));
  if (shown == 'A') {
    for (const char* dots : {".", ".."}) names.emplace(std::lower_bound(names.begin(), names.end(), dots), dots);
  }
  const char end = call.has("null") ? '\0' : '\n';
  std::string listing;
  for (const auto& name : names) {
    if (name != excluded && (shown != '\0' || !name.starts_with('.'))) listing += name + end;
  }
  TRY(print(listing));
  return 0;
}

}  // namespace

constinit const Command s6_basename{
    .name = "s6-basename",
    .summary = "Print the last part of a path",
    .operands = "PATH [SUFFIX]",
    .least_operands = 1,
    .most_operands = unlimited,
    .options = name_options,
    .run = run_basename,
};

constinit const Command s6_dirname{
    .name = "s6-dirname",
    .summary = "Print a path without its last part",
    .operands = "PATH",
    .least_operands = 1,
    .most_operands = unlimited,
    .options = name_options,
    .run = [](const Invocation& call) { return print_line(call, dir_name(call.operands[0])); },
};

constinit const Command s6_echo{
    .name = "s6-echo",
    .summary = "Print words as they are, backslashes included",
    .operands = "[WORD]...",
    .most_operands = unlimited,
    .options = echo_options,
    .run = run_echo,
};

constinit const Command s6_ls{
    .name = "s6-ls",
    .summary = "List a directory's names in the order of their bytes",
    .operands = "DIR",
    .least_operands = 1,
    .most_operands = unlimited,
    .completes = Completes::directories,
    .options = ls_options,
    .run = run_ls,
};

}  // namespace senary::commands
