#include "senary/check/shell_variables.hpp"

#include "senary/sys/environment.hpp"

namespace senary::check {
namespace {

constexpr size_t longest_value = 256;

}  // namespace

Word unknown_value(const std::string& name) { return {.text = '$' + name, .certainty = Certainty::unknown}; }

Word ShellVariables::get(const std::string& name) const {
  // The directories of PATH are searched anyway. This leaves in `PATH=/opt/bin:$PATH` only what it adds.
  if (name == "PATH") return {.text = ":"};
  if (const auto found = values_.find(name); found != values_.end()) return found->second;
  if (name == "BASH_SOURCE") return get("0");
  if (fallback_ != nullptr) return fallback_->get(name);
  const std::string_view inherited = name == "PWD" || name == "PPID" ? "" : variable(name.c_str());
  if (inherited.empty() || inherited.size() > longest_value) return unknown_value(name);
  return {.text = std::string(inherited), .certainty = Certainty::guessed};
}

void ShellVariables::set(const std::string& name, const Word& value) {
  values_[name] = value.text.size() > longest_value ? unknown_value() : value;
}

Word ShellVariables::expand(const std::string& name, std::string_view operation, const Word& operand) const {
  Word value = get(name);
  if (operation.empty() || operation.ends_with('?')) return value;
  if (operation.ends_with('-') || operation.ends_with('=')) {
    if (value.certainty == Certainty::unknown || value.text.empty()) value = operand;
    value.weaken(Certainty::guessed);
    return value;
  }
  if (operation != "%" || operand.text != "/*" || value.certainty == Certainty::unknown) return unknown_value();
  value.text = dir_name(value.text);
  return value;
}

Word ShellVariables::output_of(WordSpan command) const {
  const std::string_view program = base_name(command.front().text);
  if (program == "pwd") return get("PWD");
  Word last = command.back();
  const auto asks_for_ppid = [&](const Word& word) {
    return program == "ps" ? is_listed(word.text, "ppid ppid= -oppid=") : word.contains("PPid");
  };
  if (std::any_of(command.begin(), command.end(), asks_for_ppid)) return unknown_value("PPID");
  if (command.size() < 2 || last.certainty == Certainty::unknown) return unknown_value();
  if (!is_listed(program, "dirname readlink realpath s6-dirname")) return unknown_value();
  if (program.ends_with("dirname")) last.text = dir_name(last.text);
  last.weaken(Certainty::guessed);
  return last;
}

}  // namespace senary::check
