#include "senary/cli/command.hpp"

#include <getopt.h>
#include <unistd.h>

#include <algorithm>

#include "senary/sys/exec.hpp"
#include "senary/sys/memory.hpp"

namespace senary {
namespace {

constexpr Option help_option{0, "help", nullptr, "Show this help"};
constexpr Option version_option{0, "version", nullptr, "Show the version"};
constexpr int first_long_only = 256;

int (*chain_handler)(const Program&) = nullptr;

std::string spelling(const Option& option) {
  return option.letter != 0 ? text("-{} (--{})", option.letter, option.name) : text("--{}", option.name);
}

Error unknown_option(std::string_view word, const std::vector<const Option*>& known) {
  Strings names;
  for (const Option* option : known) names.push_back(text("--{}", option->name));
  // What follows `=` may be a secret.
  word = word.substr(0, word.find('=', 2));
  return usage_error("unknown option {}{}", word, word.starts_with("--") ? suggestion(word, names) : "");
}

/// getopt_long takes any unique prefix, so it would read `--env` as `--env-file`.
bool is_abbreviated(std::string_view word, const std::vector<const Option*>& known) {
  const auto is_named = [&](const Option* option) { return word.substr(2, word.find('=') - 2) == option->name; };
  return word.starts_with("--") && std::none_of(known.begin(), known.end(), is_named);
}

Result<Invocation> parse(const Command& command, std::span<char*> arguments) {
  const bool passes_all_on = command.passes_all_on != nullptr && command.passes_all_on();
  const auto is_sole = [&](std::string_view word) {
    return !passes_all_on && arguments.size() == 2 && arguments[1] == word;
  };
  if ((command.raw_arguments || passes_all_on) && !is_sole("--help") && !is_sole("--version")) {
    return Invocation{{}, Strings(arguments.begin() + 1, arguments.end())};
  }
  const auto known = options_of(command);
  std::string letters = command.options_come_first() ? "+:" : "-:";
  std::vector<option> table;
  for (const Option* one : known) {
    if (one->letter != 0) letters += text("{}{}", one->letter, one->value != nullptr ? ":" : "");
    const int key = one->letter != 0 ? one->letter : first_long_only + static_cast<int>(table.size());
    table.push_back({one->name, one->value != nullptr ? required_argument : no_argument, nullptr, key});
  }
  table.push_back({});
  const auto find = [&](int key) -> const Option* {
    const auto row = std::find_if(table.begin(), table.end() - 1, [&](const option& one) { return one.val == key; });
    return row == table.end() - 1 ? nullptr : known[static_cast<size_t>(row - table.begin())];
  };

  Invocation call;
  call.is_of_subcommand = command.is_subcommand();
  opterr = 0;
  optind = 0;
  for (;;) {
    const auto position = static_cast<size_t>(std::max(optind, 1));
    const int key =
        getopt_long(static_cast<int>(arguments.size()), arguments.data(), letters.c_str(), table.data(), nullptr);
    if (key == -1) break;
    const std::string_view word = arguments[position];
    if (key == 1) {
      call.operands.emplace_back(optarg);
    } else if (command.is_subcommand() && is_abbreviated(word, known)) {
      return unknown_option(word, known);
    } else if (const Option* given = find(key)) {
      call.options.push_back({given, given->value != nullptr ? optarg : ""});
    } else if (const Option* misused = find(optopt)) {
      return usage_error("option {} {}", spelling(*misused), key == ':' ? "needs a value" : "takes no value");
    } else {
      return unknown_option(word.starts_with("--") ? std::string(word) : text("-{}", static_cast<char>(optopt)), known);
    }
  }
  call.operands_before_dashes = call.operands.size();
  call.operands.insert(call.operands.end(), arguments.begin() + optind, arguments.end());
  return call;
}

Result<int> parse_and_run(const Command& command, std::span<char*> arguments) {
  const Invocation call = TRY(parse(command, arguments));
  if (call.has(help_option.name) || call.has(version_option.name)) {
    TRY(print(call.has(help_option.name) ? help_text(command) : version_text()));
    return 0;
  }
  if (call.operands.size() < command.least_operands) return usage_error("too few arguments");
  if (call.operands.size() > command.most_operands) {
    return usage_error("unexpected argument {}", quote(call.operands[command.most_operands]));
  }
  return command.run(call);
}

}  // namespace

std::optional<std::string> Invocation::value(std::string_view name) const {
  Strings all = values(name);
  return all.empty() ? std::nullopt : std::optional(std::move(all.back()));
}

Strings Invocation::values(std::string_view name) const {
  Strings all;
  for (const auto& given : options) {
    if (given.option->name == name) all.push_back(given.value);
  }
  return all;
}

Result<unsigned> Invocation::number(std::string_view name, unsigned fallback) const {
  for (const auto& given : options) {
    if (given.option->name != name) continue;
    const auto parsed = parse_unsigned(given.value);
    if (!parsed)
      return usage_error("option {} needs a whole number, not {}", spelling(*given.option), quote(given.value));
    fallback = static_cast<unsigned>(*parsed);
  }
  return fallback;
}

Result<Millis> Invocation::duration(std::string_view name, Millis fallback, Millis unit) const {
  if (!is_of_subcommand) return Millis(TRY(number(name, static_cast<unsigned>(fallback.count()))));
  for (const auto& written : values(name)) {
    const auto parsed = parse_duration(written, unit);
    if (!parsed) {
      return usage_error("option --{} needs {} or a time such as 30s, not {}", name,
                         unit == 1ms ? "a whole number of milliseconds" : "a number of seconds", quote(written));
    }
    fallback = *parsed;
  }
  return fallback;
}

Result<int> Invocation::descriptor(std::string_view name) const {
  if (!has(name)) return -1;
  const auto fd = static_cast<int>(TRY(number(name, 0)));
  if (fd < 3 || fcntl(fd, F_GETFD) < 0) return usage_error("--{} needs an open descriptor from 3 up, not {}", name, fd);
  return fd;
}

char Invocation::last_of(std::string_view letters, char fallback) const {
  for (const auto& given : options) {
    if (letters.find(given.option->letter) != std::string_view::npos) fallback = given.option->letter;
  }
  return fallback;
}

Strings Invocation::operands_from(size_t first) const {
  return {operands.begin() + static_cast<ptrdiff_t>(std::min(first, operands.size())), operands.end()};
}

int fail(int code, const Error& error) {
  report::emit(report::Level::fatal, error.message);
  return code;
}

int chain_load(const Strings& arguments, const Environment* environment) {
  Program program(arguments, {.environment = environment});
  return chain_load(program);
}

void divert_chain_loading(int (*handler)(const Program& program)) { chain_handler = handler; }

int chain_load(Program& program) {
  if (chain_handler != nullptr) return chain_handler(program);
  restore_descriptor_limit();
  const Error error = program.explain(program.exec(), cwd, "exec");
  return fail(exec_failure_code(error.code), error);
}

Result<> print(std::string_view output) { return write_all(STDOUT_FILENO, output, "to stdout"); }

int run_command(const Command& command, std::span<char*> arguments) {
  report::set_program(command.name);
  const int failure_code = command.is_subcommand() ? 1 : 111;
  exit_when_memory_runs_out(failure_code);
  const Result<int> outcome = parse_and_run(command, arguments);
  if (outcome) return *outcome;
  if (!outcome.failed_with(bad_usage)) return fail(failure_code, outcome.error());
  fail(0, outcome.error());
  report::line(text("{}: usage: {} (see --help)", command.name, usage_line(command)));
  return command.is_subcommand() ? 2 : 100;
}

std::vector<const Option*> options_of(const Command& command) {
  std::vector<const Option*> all;
  for (const auto& option : command.options) all.push_back(&option);
  all.push_back(&help_option);
  all.push_back(&version_option);
  return all;
}

std::string usage_line(const Command& command) {
  return text("{}{}{}{}", command.name, command.options.empty() ? "" : " [OPTION]...",
              *command.operands != 0 ? " " : "", command.operands);
}

std::string help_text(const Command& command) {
  std::vector<std::pair<std::string, const char*>> rows;
  size_t width = 0;
  for (const Option* option : options_of(command)) {
    const std::string letter = option->letter != 0 ? text("-{},", option->letter) : "   ";
    rows.emplace_back(text("{} --{} {}", letter, option->name, option->value != nullptr ? option->value : ""),
                      option->help);
    width = std::max(width, rows.back().first.size());
  }
  std::string help = text("Usage: {}\n\n{}.\n\n", usage_line(command), command.summary);
  for (const auto& [spelled, explanation] : rows) help += text("  {:{}}  {}\n", spelled, width, explanation);
  return *command.details != 0 ? text("{}\n{}\n", help, command.details) : help;
}

std::string version_text() { return "senary " SENARY_VERSION "\n"; }

}  // namespace senary
