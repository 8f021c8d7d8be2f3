#include "senary/protocol/command_line.hpp"

#include <algorithm>

#include "senary/protocol/execline.hpp"
#include "senary/sys/result.hpp"

namespace senary {
namespace {

class Lexer {
 public:
  Lexer(std::string_view content, size_t line) : rest_(content), line_(line) {}

  Tokens run() {
    for (skip_gaps(); !rest_.empty(); skip_gaps()) {
      Token token{.line = line_,
                  .starts_line = std::exchange(is_at_line_start_, false),
                  .is_brace = (rest_[0] == '{' || rest_[0] == '}') && (rest_.size() == 1 || is_blank(rest_[1]))};
      if (token.is_brace) depth_ += rest_[0] == '{' ? 1 : -1;
      if (depth_ < 0) complain("a } closes no block", line_);
      token.text = word();
      result_.words.push_back(std::move(token));
    }
    if (depth_ > 0) complain("a { block is never closed", line_);
    return std::move(result_);
  }

 private:
  void complain(const char* problem, size_t line) {
    if (result_.problem != nullptr) return;
    result_.problem = problem;
    result_.problem_line = line;
  }

  static bool is_blank(char byte) { return static_cast<unsigned char>(byte) <= ' '; }

  char take() {
    const char byte = rest_[0];
    rest_.remove_prefix(1);
    if (byte == '\n') ++line_;
    return byte;
  }

  void skip_gaps() {
    while (!rest_.empty()) {
      if (rest_[0] == '#') {
        rest_.remove_prefix(std::min(rest_.find('\n'), rest_.size()));
      } else if (rest_.starts_with("\\\n") || rest_ == "\\") {
        // Only between words does this continue a line. Within a word it quotes the newline.
        rest_.remove_prefix(std::min<size_t>(2, rest_.size()));
        ++line_;
      } else if (is_blank(rest_[0])) {
        if (take() == '\n') is_at_line_start_ = true;
      } else {
        return;
      }
    }
  }

  std::string word() {
    const size_t first_line = line_;
    std::string word;
    bool quoted = false;
    while (!rest_.empty() && (quoted || !is_blank(rest_[0]))) {
      const char byte = take();
      if (byte == '"') {
        quoted = !quoted;
      } else if (byte != '\\') {
        word += byte;
      } else if (rest_.empty()) {
        complain("it ends in a backslash", line_);
      } else if (quoted) {
        word += escape();
      } else {
        word += take();
      }
    }
    if (quoted) complain("a double quote is never closed", first_line);
    return word;
  }

  /// What follows a backslash between quotes.
  std::string escape() {
    if (rest_[0] >= '0' && rest_[0] <= '9') return numeric_escape();
    const char byte = take();
    if (byte == '\n') return std::string();
    const size_t control = std::string_view("abtnvfr").find(byte);
    if (control != std::string_view::npos) return std::string(1, static_cast<char>('\a' + control));
    return std::string(1, byte);
  }

  std::string numeric_escape() {
    const int base = rest_.starts_with("0x") ? 16 : rest_[0] == '0' ? 8 : 10;
    rest_.remove_prefix(base == 16 ? 2 : base == 8 ? 1 : 0);
    size_t length = 0;
    while (length < (base == 16 ? 2U : 3U) && length < rest_.size() &&
           parse_unsigned(rest_.substr(length, 1), 15, base))
      ++length;
    const auto value = parse_unsigned(rest_.substr(0, length), 255, base);
    if (!value || *value == 0) complain("a numeric escape is not a byte from 1 to 255", line_);
    rest_.remove_prefix(length);
    return std::string(1, static_cast<char>(value.value_or(0)));
  }

  std::string_view rest_;
  int depth_ = 0;
  size_t line_;
  bool is_at_line_start_ = true;
  Tokens result_;
};

}  // namespace

Tokens lex_execline(std::string_view content, size_t first_line) { return Lexer(content, first_line).run(); }

Result<Strings> parse_command_line(std::string_view content) {
  if (content.find('\0') != std::string_view::npos) return failure(EINVAL, "it is not text");
  Tokens tokens = lex_execline(content);
  if (tokens.problem != nullptr) return Error{EINVAL, tokens.problem};
  Strings words;
  for (Token& token : tokens.words) {
    if (token.is_brace) return Strings{"execlineb", "-Pc", std::string(content)};
    words.push_back(std::move(token.text));
  }
  return words;
}

std::string quote_word(std::string_view word) {
  std::string escaped;
  for (const char byte : word) {
    const unsigned code = static_cast<unsigned char>(byte);
    if (byte == '"' || byte == '\\') escaped += '\\';
    escaped += byte == '\n' ? "\\n" : code < ' ' ? text("\\0x{:02x}", code) : std::string(1, byte);
  }
  const bool is_plain = !word.empty() && escaped == word && word.find_first_of(" #{}$'") == std::string_view::npos;
  return is_plain ? escaped : text("\"{}\"", escaped);
}

Result<Strings> resolve_command_line(std::string_view content) {
  Strings words = TRY(parse_command_line(content));
  if (words.empty()) return words;
  return own_execlineb({"-Pc", std::string(content)}).value_or(std::move(words));
}

}  // namespace senary
