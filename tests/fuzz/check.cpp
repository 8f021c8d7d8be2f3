#include "fuzz/target.hpp"
#include "senary/check/chain.hpp"
#include "senary/check/execline_reader.hpp"
#include "senary/check/overlay_habits.hpp"
#include "senary/check/shell_reader.hpp"

namespace senary::fuzz {
namespace {

using namespace check;

struct Listener final : ShellListener {
  ShellVariables variables;
  size_t last_line = 1;

  void calls(WordSpan words, bool by_shell) const {
    for (const Call& call : split_chain(words, by_shell)) {
      ENSURE(!call.words.empty() && !call.program().is_block);
      ENSURE(call.program().line >= 1 && call.program().line <= last_line);
      const auto habit = find_habit(call);
      ENSURE(!habit || !habit->remedy.empty());
    }
  }

  void on_command(const ShellCommand& command) override { calls(command.words, true); }
  void on_function(std::string_view /*name*/) override {}
  void on_assignment(const std::string& name, const Word& value) override { variables.set(name, value); }
};

}  // namespace

void script(std::string_view input) {
  Listener listener;
  listener.last_line += static_cast<size_t>(std::count(input.begin(), input.end(), '\n'));
  const auto unclosed = read_shell(input, listener.variables, listener);
  ENSURE(!unclosed || *unclosed <= listener.last_line);
  listener.calls(read_execline(input), false);
}

}  // namespace senary::fuzz
