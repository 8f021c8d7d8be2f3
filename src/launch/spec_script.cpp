#include "senary/launch/spec_script.hpp"

#include <algorithm>

#include "senary/launch/expansion.hpp"
#include "senary/protocol/command_line.hpp"
#include "senary/sys/exec.hpp"

namespace senary::launch {
namespace {

constexpr size_t largest_script = size_t{1} << 20U;
constexpr const char* command_key = "command";

std::string line_of(const char* key, const Strings& words) {
  std::string line = key;
  for (const auto& word : words) line += ' ' + quote_word(word);
  return line + '\n';
}

bool belongs_in(const SpecOption& option, std::string_view file) {
  return option.file == file || (file == "run" && option.file == std::string_view(logger_script));
}

Error unknown_key(std::string_view key, std::string_view file) {
  // What follows `=` may be a secret.
  key = key.substr(0, key.find('='));
  const SpecOption* option = find_spec_option(key);
  if (option != nullptr && belongs_in(*option, file)) return failure(EINVAL, "{} takes its value after a blank", key);
  if (option != nullptr || key == command_key) {
    const bool is_in_run = option == nullptr || belongs_in(*option, "run");
    return failure(EINVAL, "{} belongs in {}", key, is_in_run ? "run" : option->file);
  }
  Strings keys;
  if (file == "run") keys.emplace_back(command_key);
  for (const SpecOption& known : spec_options) {
    if (belongs_in(known, file)) keys.emplace_back(known.name);
  }
  return failure(EINVAL, "unknown key {}{}", quote(key), suggestion(key, keys));
}

Result<> take_line(const std::string& key, const Strings& words, std::string_view file, ServiceSpec& spec) {
  if (key == command_key && file == "run") {
    if (!spec.command.empty()) return failure(EINVAL, "command is given twice");
    return check_command(spec.command = words);
  }
  const SpecOption* option = find_spec_option(key);
  if (option == nullptr || !belongs_in(*option, file)) return unknown_key(key, file);
  if (option->value == nullptr && !words.empty()) return failure(EINVAL, "{} takes no value", key);
  if (words.size() > 1) return failure(EINVAL, "{} takes one value; put one that has blanks in double quotes", key);
  const auto taken = set_option(spec, *option, words.empty() ? "" : words[0]);
  return taken ? taken : failure(EINVAL, "{} {}", key, taken.error().message);
}

Result<> check_whole(const ServiceSpec& spec, std::string_view file) {
  if (file == "run" && !spec.log_dir.empty() && !spec.command.empty())
    return failure(EINVAL, "log belongs in the run of the service's logger, which senary add --log makes");
  if (file == "run" && spec.log_dir.empty() && spec.command.empty())
    return failure(EINVAL, "it has no line for command");
  if (write_spec_script(spec, file).empty() && file != "run" && file != "finish")
    return failure(EINVAL, "it names nothing to check");
  return check_conflicts(spec);
}

}  // namespace

bool is_spec_script(std::string_view content) {
  const ScriptHead head = ScriptHead::of_content(content);
  const auto shebang = head.cleaned_shebang();
  return shebang && base_name(shebang->interpreter) == "senary" && shebang->argument == "launch";
}

std::string write_spec_script(const ServiceSpec& spec, std::string_view file) {
  std::string lines;
  for (const SpecOption& option : spec_options) {
    if (option.file != file) continue;
    for (const auto& value : values_of(spec, option))
      lines += line_of(option.name, option.value != nullptr ? Strings{value} : Strings());
  }
  if (file == "run") lines += line_of(command_key, spec.command);
  if (lines.empty()) return lines;
  if (file == logger_script) {
    // The other variables may be private.
    for (const auto& assignment : variables_behind(spec.user + spec.log_dir, spec.variables))
      lines += line_of("env", {assignment});
  }
  if (file == logger_script && !spec.user.empty()) lines.insert(0, line_of("user", {spec.user}));
  return text("#!{} launch\n{}", launcher_path, lines);
}

Result<> parse_spec_script(std::string_view content, std::string_view file, ServiceSpec& spec) {
  const std::string cleaned = TRY(clean_text(content, "it"));
  if (cleaned.find('\0') != std::string::npos) return failure(EINVAL, "it is not text");
  const Tokens tokens = lex_execline(cleaned);
  if (tokens.problem != nullptr) return failure(EINVAL, "line {}: {}", tokens.problem_line, tokens.problem);
  for (auto word = tokens.words.begin(); word != tokens.words.end();) {
    const Token& key = *word;
    Strings words;
    for (++word; word != tokens.words.end() && !word->starts_line; ++word) words.push_back(word->text);
    if (const auto taken = take_line(key.text, words, file, spec); !taken)
      return within(text("line {}", key.line), taken.error());
  }
  return check_whole(spec, file);
}

Result<bool> load_spec_script(const std::string& path, std::string_view file, ServiceSpec& spec) {
  const auto opened = open_regular(cwd, path, O_RDONLY);
  if (!opened) return is_absent(opened) ? Result<bool>(false) : opened.error();
  if (!is_spec_script(ScriptHead(*opened).bytes())) return false;
  const auto parsed = parse_spec_script(TRY(read_all(*opened, largest_script, path)), file, spec);
  return parsed ? Result<bool>(true) : within(path, parsed.error());
}

}  // namespace senary::launch
