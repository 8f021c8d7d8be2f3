#include <cstring>

#include "senary/sandbox/commands.hpp"
#include "senary/sys/memory.hpp"

namespace senary::sandbox {
namespace {

constexpr std::string_view program = "senary-sandbox";

std::string word_of(const Command& command) { return command.name + program.size() + 1; }

std::string overview() {
  std::string help = text("Usage: {} COMMAND [ARGUMENT]...\n\n{}.\n\n", program, summary);
  for (const Command* command : catalog) help += text("  {:6} {}\n", word_of(*command), command->summary);
  return help + text("\n{}\nEvery command explains itself with --help.\n", engine_note);
}

/// Blanks the values of --env in what /proc shows of this process to every user.
void hide_values(std::span<char*> arguments) {
  for (size_t index = 1; index < arguments.size(); ++index) {
    const std::string_view word = arguments[index];
    const size_t equals = word.find('=', word.starts_with("--") ? word.find('=') + 1 : 0);
    const bool is_variable = word.starts_with("--en") || std::string_view(arguments[index - 1]).starts_with("--en");
    if (is_variable && equals != std::string_view::npos)
      std::memset(arguments[index] + equals + 1, 0, word.size() - equals - 1);
  }
}

int dispatch(std::span<char*> arguments) {
  exit_when_memory_runs_out(1);
  Strings words(arguments.begin(), arguments.end());
  hide_values(arguments);
  report::set_program(program);
  if (words.size() == 3 && words[1] == "help") words = {words[0], words[2], "--help"};
  const std::string word = words.size() > 1 ? words[1] : "--help";

  Strings known;
  for (const Command* command : catalog) {
    if (known.emplace_back(word_of(*command)) != word) continue;
    std::vector<char*> rest;
    for (auto& one : std::span(words).subspan(1)) rest.push_back(one.data());
    rest.push_back(nullptr);
    return run_command(*command, std::span(rest).first(rest.size() - 1));
  }
  if (word == "--help" || word == "-h" || word == "help" || word == "--version") {
    const auto printed = print(word == "--version" ? version_text() : overview());
    return printed ? 0 : fail(1, printed.error());
  }
  const std::string hint = suggestion(word, known);
  return fail(2, usage_error("unknown command {}{}", quote(word), hint.empty() ? "; see senary-sandbox --help" : hint));
}

}  // namespace
}  // namespace senary::sandbox

int main(int argc, char** argv) { return senary::sandbox::dispatch({argv, static_cast<size_t>(argc)}); }
