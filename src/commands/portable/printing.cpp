// The portable utilities that print what no POSIX tool prints in quite the same way.
#include <unistd.h>

#include <algorithm>

#include "senary/commands/catalog.hpp"
#include "senary/sys/directory.hpp"

namespace senary::commands {
namespace {

constexpr size_t largest_input = size_t{1} << 30U;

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

constexpr auto sort_options = std::to_array<Option>({
    {'b', "ignore-blanks", nullptr, "Ignore leading blanks"},
    {'c', "check", nullptr, "Print nothing, and exit 1 if the input is not sorted"},
    {'f', "ignore-case", nullptr, "Ignore letter case"},
    {'r', "reverse", nullptr, "Reverse the order"},
    {'u', "unique", nullptr, "Print equal lines once"},
    {'0', "null", nullptr, "Lines end in a NUL"},
});

/// The image's sort would not do: POSIX folds case to capitals, which moves `_`, and busybox's -b drops final blanks.
Result<int> run_sort(const Invocation& call) {
  const char end = call.has("null") ? '\0' : '\n';
  const bool skips_blanks = call.has("ignore-blanks");
  const bool folds_case = call.has("ignore-case");
  const bool unique = call.has("unique");
  const std::string input = TRY(read_all(STDIN_FILENO, largest_input, "stdin"));
  const std::string folded = folds_case ? lowercase(input) : "";
  struct Line {
    std::string_view key;
    std::string_view content;
  };
  std::vector<Line> lines;
  for (size_t start = 0, stop = 0; start < input.size(); start = stop + 1) {
    stop = std::min(input.find(end, start), input.size());
    std::string_view key = std::string_view(folds_case ? folded : input).substr(start, stop - start);
    if (skips_blanks) key.remove_prefix(std::min(key.find_first_not_of(" \t"), key.size()));
    lines.push_back({.key = key, .content = std::string_view(input).substr(start, stop - start)});
  }
  const auto precedes = [reverse = call.has("reverse")](const Line& left, const Line& right) {
    return reverse ? right.key < left.key : left.key < right.key;
  };
  if (call.has("check")) {
    const auto is_wrong = [&](const Line& one, const Line& next) {
      return unique ? !precedes(one, next) : precedes(next, one);
    };
    return std::adjacent_find(lines.begin(), lines.end(), is_wrong) == lines.end() ? 0 : 1;
  }
  // Lines with equal keys keep their order.
  std::sort(lines.begin(), lines.end(), [&](const Line& left, const Line& right) {
    return left.key == right.key ? left.content.data() < right.content.data() : precedes(left, right);
  });
  std::string output;
  for (size_t index = 0; index < lines.size(); ++index) {
    if (unique && index + 1 < lines.size() && lines[index].key == lines[index + 1].key) continue;
    output.append(lines[index].content).push_back(end);
  }
  TRY(print(output));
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

constinit const Command s6_sort{
    .name = "s6-sort",
    .summary = "Sort the lines of stdin by their bytes",
    .most_operands = unlimited,
    .options = sort_options,
    .run = run_sort,
};

}  // namespace senary::commands
