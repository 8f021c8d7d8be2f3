#include "senary/launch/env_file.hpp"

#include <algorithm>

namespace senary::launch {
namespace {

constexpr size_t largest_entry = size_t{128} << 10U;
constexpr std::string_view gaps = " \t";

class Parser {
 public:
  explicit Parser(std::string_view content) : rest_(content) {}

  /// After an error, `rest` starts at the assignment that has it.
  Result<Environment> parse() {
    Environment variables;
    for (skip(blanks); !rest_.empty(); skip(blanks)) {
      const std::string_view start = rest_;
      const auto read = rest_[0] == '#' ? end_line() : assignment(variables);
      if (read) continue;
      rest_ = start;
      return read.error();
    }
    return variables;
  }

  std::string_view rest() const { return rest_; }

 private:
  std::string_view take(size_t count) {
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(taken.size());
    return taken;
  }
  std::string_view skip(std::string_view bytes) { return take(rest_.find_first_not_of(bytes)); }
  std::string_view take_until(std::string_view bytes) { return take(rest_.find_first_of(bytes)); }
  bool accept(std::string_view prefix) { return rest_.starts_with(prefix) && !take(prefix.size()).empty(); }

  /// Passes over blanks and a comment, up to the end of the line.
  Result<> end_line() {
    skip(gaps);
    const std::string_view line = take_until("\n");
    if (!line.empty() && line[0] != '#') return failure(EINVAL, "more text follows the closing quote");
    return check_line_ends(line);
  }

  static Result<> check_line_ends(std::string_view line) {
    if (line.find('\r') == std::string_view::npos) return {};
    return failure(EINVAL, "it holds a carriage return; save the file with LF or CRLF line ends");
  }

  Result<> assignment(Environment& variables) {
    std::string_view name = take_until(" \t=\n");
    skip(gaps);
    if (name == "export" && !rest_.starts_with('=')) {
      name = take_until(" \t=\n");
      skip(gaps);
    }
    if (!accept("=")) return failure(EINVAL, "it is not NAME=VALUE");
    if (!is_variable_name(name)) return failure(EINVAL, "a name must be letters, digits and _, with no digit first");
    const bool follows_gap = !skip(gaps).empty();
    const std::string value = TRY(rest_.starts_with('"') || rest_.starts_with('\'') ? quoted() : bare(follows_gap));
    if (value.find('\0') != std::string::npos) return failure(EINVAL, "a value cannot hold a NUL byte");
    if (!fits_environment(name, value)) return failure(E2BIG, "the variable is larger than the limit of 128 KiB");
    variables.set(std::string(name), value);
    return {};
  }

  /// A `#` starts a comment only after a blank.
  Result<std::string> bare(bool follows_gap) {
    const std::string_view line = take_until("\n");
    TRY(check_line_ends(line));
    if (line.starts_with("“") || line.starts_with("‘"))
      return failure(EINVAL, "the value starts with a curly quote; use \" or '");
    if (follows_gap && line.starts_with('#')) return std::string();
    return std::string(trim(line.substr(0, std::min(line.find(" #"), line.find("\t#")))));
  }

  /// Quoted pieces may follow one another, since that is how a shell's `export -p` writes 'it'\''s'.
  Result<std::string> quoted() {
    std::string value;
    for (;;) {
      if (accept("'")) {
        value += take_until("'");
        if (!accept("'")) return failure(EINVAL, "a single quote is never closed");
      } else if (accept("\"")) {
        for (value += take_until("\"\\"); accept("\\"); value += take_until("\"\\")) value += unescape(take(1));
        if (!accept("\"")) return failure(EINVAL, "a double quote is never closed");
      } else if (accept("\\'")) {
        value += '\'';
      } else {
        TRY(end_line());
        return value;
      }
    }
  }

  static std::string unescape(std::string_view byte) {
    constexpr std::string_view written = "nrt\"\\$`";
    constexpr std::string_view meant = "\n\r\t\"\\$`";
    if (byte.empty() || byte == "\n") return "";
    const size_t known = written.find(byte);
    return known == std::string_view::npos ? text("\\{}", byte) : std::string(1, meant[known]);
  }

  std::string_view rest_;
};

}  // namespace

bool fits_environment(std::string_view name, std::string_view value) {
  return name.size() + value.size() + 2 <= largest_entry;
}

Result<Environment> parse_env_file(std::string_view content, std::string_view file) {
  const std::string cleaned = TRY(clean_text(content, file));
  Parser parser(cleaned);
  auto variables = parser.parse();
  if (variables) return variables;
  const auto line = std::count(cleaned.begin(), cleaned.end() - static_cast<ptrdiff_t>(parser.rest().size()), '\n');
  return within(text("{}, line {}", file, line + 1), variables.error());
}

}  // namespace senary::launch
