#include "senary/commands/catalog.hpp"

#include <algorithm>
#include <array>

namespace senary::commands {
namespace {

constexpr std::array catalog{
#define COMMAND(symbol) &(symbol),
#include "commands.inc"
#undef COMMAND
};

constexpr std::array short_names{"svc", "svstat", "svscanctl", "setuidgid"};
constexpr std::array groups{"Defining services", "Services", "In run scripts", "Images and accounts",
                            "Profile gateways"};
constexpr std::string_view prefix = "senary ";

/// Lists the subcommands that start with `family`, which is empty or ends in a space.
std::string overview(std::string_view family) {
  std::string help = text("Usage: senary {}COMMAND [ARGUMENT]...\n", family);
  if (family.empty()) help += "\nProcess supervision for containers, compatible with s6.\n";
  for (const std::string_view group : groups) {
    std::string rows;
    for (const Command* command : catalog) {
      if (command->group == nullptr || command->group != group) continue;
      const std::string_view name = std::string_view(command->name).substr(prefix.size());
      if (name.starts_with(family)) rows += text("  {:19} {}\n", name, command->summary);
    }
    if (!rows.empty()) help += text("\n{}:\n{}", group, rows);
  }
  if (family.empty()) help += "\nThe s6 programs are here too: senary s6-svc, senary s6-svstat, and so on.";
  return help + "\nEvery command explains itself with --help.\n";
}

/// The words that may follow "senary FAMILY".
Strings next_words(std::string_view family) {
  Strings words;
  for (const Command* command : catalog) {
    std::string_view name = command->name;
    if (command->is_subcommand()) name.remove_prefix(prefix.size());
    if (!name.starts_with(family)) continue;
    name.remove_prefix(family.size());
    words.emplace_back(name.substr(0, name.find(' ')));
  }
  std::stable_partition(words.begin(), words.end(),
                        [](const std::string& word) { return find_program(word) == nullptr; });
  return words;
}

int show(const std::string& output) {
  const auto printed = print(output);
  return printed ? 0 : fail(1, printed.error());
}

/// `words` follow "senary FAMILY".
int dispatch_subcommand(const std::string& family, std::span<char*> words) {
  if (words.empty() && !family.empty()) {
    best_effort(write_all(2, overview(family), "stderr"));
    return 2;
  }
  const std::string word = words.empty() ? "--help" : words[0];
  if (word == "help" && words.size() > 1) {
    std::rotate(words.begin(), words.begin() + 1, words.end());
    words.back() = const_cast<char*>("--help");
    return dispatch_subcommand(family, words);
  }
  if (word == "--help" || word == "-h" || word == "help") return show(overview(family));
  if (word == "--version" || word == "version") return show(version_text());
  if (const Command* program = family.empty() ? find_program(word) : nullptr) return run_command(*program, words);
  const std::string name = text("{}{}{}", prefix, family, word);
  for (const Command* command : catalog) {
    if (command->name == name) return run_command(*command, words);
  }
  if (!next_words(family + word + ' ').empty()) return dispatch_subcommand(family + word + ' ', words.subspan(1));
  const std::string hint = suggestion(word, next_words(family));
  return fail(2,
              usage_error("unknown command {}{}", quote(family + word), hint.empty() ? "; see senary --help" : hint));
}

}  // namespace

std::span<const Command* const> all() { return catalog; }

const Command* find_program(std::string_view name) {
  if (name == "poweroff" || name == "reboot") name = "halt";
  const bool is_short = std::find(short_names.begin(), short_names.end(), name) != short_names.end();
  for (const Command* command : catalog) {
    const std::string_view known = command->name;
    if (!command->is_subcommand() && (is_short ? known.starts_with("s6-") && known.substr(3) == name : known == name)) {
      return command;
    }
  }
  return nullptr;
}

int dispatch(std::span<char*> arguments) {
  if (const Command* program = find_program(base_name(arguments[0]))) return run_command(*program, arguments);
  return dispatch_subcommand("", arguments.subspan(1));
}

}  // namespace senary::commands
