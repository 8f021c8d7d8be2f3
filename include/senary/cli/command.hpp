#pragma once

#include <span>
#include <vector>

#include "senary/sys/clock.hpp"
#include "senary/sys/environment.hpp"
#include "senary/sys/report.hpp"
#include "senary/sys/strings.hpp"

namespace senary {

class Program;

/// One row of the table from which a command's parser, help, manual and completions are made.
struct Option {
  /// 0 if it has only a long name.
  char letter;
  const char* name;
  /// What its value is called; nullptr if it takes none.
  const char* value;
  const char* help;
};

struct GivenOption {
  const Option* option;
  std::string value;
};

/// A parsed command line. Options are asked for by their long name.
struct Invocation {
  /// In the order given.
  std::vector<GivenOption> options;
  Strings operands;
  /// How many came before any `--`, where options may come anywhere.
  size_t operands_before_dashes = 0;
  bool is_of_subcommand = false;

  bool has(std::string_view name) const { return value(name).has_value(); }
  /// The last value given.
  std::optional<std::string> value(std::string_view name) const;
  Strings values(std::string_view name) const;
  /// A usage error unless the value is a whole number.
  Result<unsigned> number(std::string_view name, unsigned fallback) const;
  /// A bare number counts in `unit`. The programs of s6 take nothing else; senary's own commands also take `30s`.
  Result<Millis> duration(std::string_view name, Millis fallback, Millis unit = 1ms) const;
  /// An open descriptor from 3 up, or -1 if the option is absent.
  Result<int> descriptor(std::string_view name) const;
  /// Which of some mutually exclusive letters came last.
  char last_of(std::string_view letters, char fallback) const;
  Strings operands_from(size_t first) const;
};

/// What the operands are, for shell completion.
enum class Completes { nothing, files, directories, service_paths, services, profiles, users, programs };

inline constexpr size_t unlimited = SIZE_MAX;

/// A program of its own (`s6-svc`), or a subcommand (`senary gateway start`).
struct Command {
  const char* name;
  /// The heading that `senary --help` lists a subcommand under. nullptr hides it there.
  const char* group = nullptr;
  const char* summary;
  /// The usage line after the options.
  const char* operands = "";
  size_t least_operands = 0;
  size_t most_operands = 0;
  Completes completes = Completes::nothing;
  std::span<const Option> options = {};
  /// All arguments are operands, unparsed, except that a sole --help or --version is answered.
  bool raw_arguments = false;
  /// If this says so, not even those two are.
  bool (*passes_all_on)() = nullptr;
  /// Further paragraphs of help, already wrapped.
  const char* details = "";
  /// Returns the exit code. An error is printed; a program then exits 111 (100 for a usage error), a subcommand 1 (2).
  Result<int> (*run)(const Invocation& call);

  bool is_subcommand() const { return std::string_view(name).find(' ') != std::string_view::npos; }
  /// Options end at the first operand for programs, and for subcommands that run one; else they may come anywhere.
  bool options_come_first() const { return !is_subcommand() || completes == Completes::programs; }
};

inline constexpr int bad_usage = -1;

template <class... Args>
Error usage_error(fmt::format_string<const Args&...> message, const Args&... arguments) {
  return failure(bad_usage, message, arguments...);
}

/// Prints a fatal message and returns `code`, for a command that has an exit code of its own for the case.
int fail(int code, const Error& error);

/// Replaces this process. If it cannot, says why and returns 127 (not found) or 126.
int chain_load(const Strings& arguments, const Environment* environment = nullptr);
/// The same for a program that was prepared with other options.
int chain_load(Program& program);
/// From now on `chain_load` calls this in place of executing the program; nullptr ends that.
void divert_chain_loading(int (*handler)(const Program& program));

/// Writes to stdout.
Result<> print(std::string_view output);

/// Parses `arguments`, which start with the command's name, answers --help and --version, and runs the command.
int run_command(const Command& command, std::span<char*> arguments);

/// Its own, then --help and --version.
std::vector<const Option*> options_of(const Command& command);
std::string usage_line(const Command& command);
std::string help_text(const Command& command);
std::string version_text();

}  // namespace senary
