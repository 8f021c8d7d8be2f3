#include "senary/launch/env_file.hpp"

#include <algorithm>
#include <array>

namespace senary::launch {
namespace {

constexpr size_t largest_entry = size_t{128} << 10U;
/// The kernel would pass no more to a program. Without a limit, a small file could expand to gigabytes.
constexpr size_t largest_expansion = size_t{8} << 20U;
constexpr int deepest_default = 16;
constexpr size_t most_warnings = 10;
constexpr std::string_view gaps = " \t";
constexpr std::string_view name_bytes = "-._0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
constexpr std::string_view reference_bytes = name_bytes.substr(1);
constexpr std::string_view shell_name_bytes = name_bytes.substr(2);

/// What comes along when a line is pasted from a web page: no-break, zero-width and ideographic spaces.
constexpr std::array<std::string_view, 6> odd_spaces{"\u00a0", "\u2007", "\u200b", "\u202f", "\u3000", "\ufeff"};

template <class Test>
Result<> refuse_odd_space(Test is_at_fault) {
  if (std::none_of(odd_spaces.begin(), odd_spaces.end(), is_at_fault)) return {};
  return failure(EINVAL, "it holds a no-break or invisible space; type a plain one, or put the value in quotes");
}

Result<> refuse_odd_space_in(std::string_view piece) {
  return refuse_odd_space([&](std::string_view space) { return piece.find(space) != std::string_view::npos; });
}

Result<> check_line_ends(std::string_view line) {
  if (line.find('\r') == std::string_view::npos) return {};
  return failure(EINVAL, "it holds a carriage return; save the file with LF or CRLF line ends");
}

class Parser {
 public:
  Parser(std::string_view content, std::string_view file, Environment outer)
      : rest_(content), file_(file), known_(std::move(outer)) {}

  Result<EnvFile> parse() {
    for (std::string_view uncounted = rest_; skip(blanks), !rest_.empty();) {
      const std::string_view passed = uncounted.substr(0, uncounted.size() - rest_.size());
      line_ += static_cast<size_t>(std::count(passed.begin(), passed.end(), '\n'));
      uncounted = rest_;
      if (const auto read = rest_[0] == '#' ? end_line() : assignment(); !read) return within(place(), read.error());
    }
    return std::move(parsed_);
  }

 private:
  enum class Quoting { none, double_quotes };

  std::string place() const { return text("{}, line {}", file_, line_); }

  void warn(const std::string& message) {
    if (parsed_.warnings.size() < most_warnings) parsed_.warnings.push_back(text("{}: {}", place(), message));
  }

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
    if (line.empty() || line[0] == '#') return check_line_ends(line);
    TRY(refuse_odd_space([&](std::string_view space) { return line.starts_with(space); }));
    return failure(EINVAL, "more text follows the closing quote");
  }

  Result<> assignment() {
    TRY(refuse_odd_space_in(rest_.substr(0, rest_.find_first_of("=:\n"))));
    std::string name(take_until(" \t=:\n"));
    skip(gaps);
    if (name == "export" && !rest_.starts_with('=')) {
      name = take_until(" \t=:\n");
      skip(gaps);
    }
    // A name alone passes on the value that it has.
    if (rest_.empty() || rest_.starts_with('\n'))
      return known_.values().contains(name) ? Result<>()
                                            : failure(ENOENT, "it is not NAME=VALUE, nor a name that is set");
    if (!accept("=") && !accept(": ")) return failure(EINVAL, "it is not NAME=VALUE");
    if (name.empty() || name.find_first_not_of(name_bytes) != std::string::npos)
      return failure(EINVAL, "a name must be letters, digits, dots, dashes and _");
    const bool follows_gap = !skip(gaps).empty();
    std::string value = TRY(rest_.starts_with('"') || rest_.starts_with('\'') ? quoted() : bare(follows_gap));
    if (value.find('\0') != std::string::npos) return failure(EINVAL, "a value cannot hold a NUL byte");
    if (!fits_environment(name, value)) return failure(E2BIG, "the variable is larger than the limit of 128 KiB");
    known_.set(name, value);
    parsed_.assignments.push_back({std::move(name), std::move(value), std::exchange(references_, {})});
    return {};
  }

  /// A `#` starts a comment only after a blank.
  Result<std::string> bare(bool follows_gap) {
    const std::string_view line = take_until("\n");
    TRY(check_line_ends(line));
    if (line.starts_with("“") || line.starts_with("‘"))
      return failure(EINVAL, "the value starts with a curly quote; use \" or '");
    if (line.starts_with('`'))
      return failure(EINVAL,
                     "the value is in backticks, which are quotes to Node and a command to a shell; use \" or '");
    if (follows_gap && line.starts_with('#')) return std::string();
    const std::string_view value = trim(line.substr(0, std::min(line.find(" #"), line.find("\t#"))));
    TRY(refuse_odd_space([&](std::string_view space) {
      return value.starts_with(space) || value.ends_with(space) ||
             value.find(text("{}#", space)) != std::string_view::npos;
    }));
    const std::string_view after = std::exchange(rest_, value);
    auto expanded = expand(Quoting::none, "", 0, true);
    rest_ = after;
    return expanded;
  }

  /// Quoted pieces may follow one another, since that is how a shell's `export -p` writes 'it'\''s'.
  Result<std::string> quoted() {
    std::string value;
    for (;;) {
      if (accept("'")) {
        value += TRY(single_quoted());
      } else if (accept("\"")) {
        value += TRY(expand(Quoting::double_quotes, "\"", 0, true));
        if (!accept("\"")) return failure(EINVAL, "a double quote is never closed");
      } else if (accept("\\'")) {
        value += '\'';
      } else {
        TRY(end_line());
        return value;
      }
    }
  }

  /// The dotenv libraries write an apostrophe as \', while to a shell that ends 'C:\dir\'. It ends the value only if
  /// it is the first of its kind, and nothing but a comment with no apostrophe follows on the line.
  Result<std::string> single_quoted() {
    std::string value;
    for (bool has_apostrophe = false;; has_apostrophe = true) {
      const std::string_view piece = take_until("'");
      value += piece;
      if (!accept("'")) return failure(EINVAL, "a single quote is never closed");
      if ((piece.size() - (piece.find_last_not_of('\\') + 1)) % 2 == 0) return value;
      const size_t stop = rest_.find_first_of("'\n");
      const std::string_view after = trim(rest_.substr(0, stop));
      const bool is_last = stop == std::string_view::npos || rest_[stop] == '\n';
      if (!has_apostrophe && is_last && (after.empty() || after.starts_with('#'))) return value;
      value.back() = '\'';
    }
  }

  /// Reads up to one of `ends`. Text that `counts` is part of the value; other text is a default that is not needed.
  Result<std::string> expand(Quoting quoting, std::string_view ends, int depth, bool counts) {
    const std::string stops = text("\\${}", ends);
    std::string value;
    for (;;) {
      value += take_until(stops);
      if (accept("\\")) {
        value += quoting == Quoting::double_quotes ? unescape(take(1)) : accept("$") ? "$" : "\\";
      } else if (accept("${")) {
        value += TRY(reference(quoting, depth, counts));
      } else if (accept("$")) {
        value += TRY(lone_dollar());
      } else {
        return value;
      }
    }
  }

  Result<std::string> lone_dollar() {
    if (rest_.starts_with("${"))
      return failure(
          EINVAL,
          R"(readers disagree on $${{; write \${{ for those two characters, or \$${{ for a dollar and a value)");
    if (accept("$")) return std::string("$$");
    const std::string name(rest_.substr(0, rest_.find_first_not_of(shell_name_bytes)));
    if (known_.values().contains(name))
      warn(text(R"(${0} stays as it is; write ${{{0}}} for its value, or \${0})", name));
    return std::string("$");
  }

  /// What follows `${`.
  Result<std::string> reference(Quoting quoting, int depth, bool counts) {
    if (depth >= deepest_default) return failure(EINVAL, "defaults nest more than {} deep", deepest_default);
    // A dash starts a default, unless there is a variable that has it in its name.
    std::string name(rest_.substr(0, rest_.find_first_not_of(name_bytes)));
    name = known_.values().contains(name) ? take(name.size()) : skip(reference_bytes);
    const auto found = counts ? known_.get(name) : std::nullopt;
    references_.push_back(name);
    if (found && (expanded_ += found->size()) > largest_expansion)
      return failure(E2BIG, "the file expands to more than the limit of 8 MiB");
    if (!name.empty() && accept("}")) {
      if (counts && !found) warn("a variable that it refers to is not set, and counts as empty");
      return found.value_or("");
    }
    const bool has_value = accept(":") ? !found.value_or("").empty() : found.has_value();
    const std::string_view form = take(1);
    if (name.empty() || (form != "-" && form != "+" && form != "?"))
      return failure(EINVAL, R"(${{ starts no ${{NAME}} or ${{NAME:-DEFAULT}}; write \${{ for those two characters)");
    const bool takes_word = form == "+" ? has_value : !has_value;
    std::string word = TRY(expand(quoting, quoting == Quoting::none ? "}" : "}\"", depth + 1, counts && takes_word));
    if (!accept("}")) return failure(EINVAL, "a ${{ is never closed");
    if (form == "?" && counts && takes_word) return failure(ENOENT, "it requires {}, which has no value", name);
    return takes_word ? word : found.value_or("");
  }

  static std::string unescape(std::string_view byte) {
    constexpr std::string_view written = "nrt\"\\$`";
    constexpr std::string_view meant = "\n\r\t\"\\$`";
    if (byte.empty() || byte == "\n") return "";
    const size_t known = written.find(byte);
    return known == std::string_view::npos ? text("\\{}", byte) : std::string(1, meant[known]);
  }

  std::string_view rest_;
  std::string_view file_;
  /// Where the present assignment starts.
  size_t line_ = 1;
  Environment known_;
  Strings references_;
  size_t expanded_ = 0;
  EnvFile parsed_;
};

}  // namespace

bool fits_environment(std::string_view name, std::string_view value) {
  return name.size() + value.size() + 2 <= largest_entry;
}

Result<EnvFile> parse_env_file(std::string_view content, std::string_view file, const Environment& outer) {
  const std::string cleaned = TRY(clean_text(content, file));
  return Parser(cleaned, file, outer).parse();
}

}  // namespace senary::launch
