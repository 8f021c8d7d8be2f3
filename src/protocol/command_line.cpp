#include "senary/protocol/command_line.hpp"

#include <algorithm>

#include "senary/protocol/execline.hpp"
#include "senary/sys/result.hpp"

namespace senary {
namespace {

class Lexer {
 public:
  explicit Lexer(std::string_view content) : rest_(content) {}

  Result<Strings> words() {
    Strings words;
    for (skip_gaps(); !rest_.empty(); skip_gaps()) {
      const bool is_brace = (rest_[0] == '{' || rest_[0] == '}') && (rest_.size() == 1 || is_blank(rest_[1]));
      if (is_brace) depth_ += rest_[0] == '{' ? 1 : -1;
      if (depth_ < 0) return failure(EINVAL, "a }} closes no block");
      has_blocks_ = has_blocks_ || is_brace;
      words.push_back(TRY(word()));
    }
    if (depth_ > 0) return failure(EINVAL, "a {{ block is never closed");
    return words;
  }

  bool has_blocks() const { return has_blocks_; }

 private:
  static bool is_blank(char byte) { return static_cast<unsigned char>(byte) <= ' '; }

  char take() {
    const char byte = rest_[0];
    rest_.remove_prefix(1);
    return byte;
  }

  void skip_gaps() {
    while (!rest_.empty()) {
      if (rest_[0] == '#') {
        rest_.remove_prefix(std::min(rest_.find('\n'), rest_.size()));
      } else if (rest_.starts_with("\\\n") || rest_ == "\\") {
        // Only between words does this continue a line. Within a word it quotes the newline.
        rest_.remove_prefix(std::min<size_t>(2, rest_.size()));
      } else if (is_blank(rest_[0])) {
        rest_.remove_prefix(1);
      } else {
        return;
      }
    }
  }

  Result<std::string> word() {
    std::string word;
    bool quoted = false;
    while (!rest_.empty() && (quoted || !is_blank(rest_[0]))) {
      const char byte = take();
      if (byte == '"') {
        quoted = !quoted;
      } else if (byte != '\\') {
        word += byte;
      } else if (rest_.empty()) {
        return failure(EINVAL, "it ends in a backslash");
      } else if (quoted) {
        word += TRY(escape());
      } else {
        word += take();
      }
    }
    if (quoted) return failure(EINVAL, "a double quote is never closed");
    return word;
  }

  /// What follows a backslash between quotes.
  Result<std::string> escape() {
    if (rest_[0] >= '0' && rest_[0] <= '9') return numeric_escape();
    const char byte = take();
    if (byte == '\n') return std::string();
    const size_t control = std::string_view("abtnvfr").find(byte);
    if (control != std::string_view::npos) return std::string(1, static_cast<char>('\a' + control));
    return std::string(1, byte);
  }

  Result<std::string> numeric_escape() {
    const int base = rest_.starts_with("0x") ? 16 : rest_[0] == '0' ? 8 : 10;
    rest_.remove_prefix(base == 16 ? 2 : base == 8 ? 1 : 0);
    size_t length = 0;
    while (length < (base == 16 ? 2U : 3U) && length < rest_.size() &&
           parse_unsigned(rest_.substr(length, 1), 15, base))
      ++length;
    const auto value = parse_unsigned(rest_.substr(0, length), 255, base);
    if (!value || *value == 0) return failure(EINVAL, "a numeric escape is not a byte from 1 to 255");
    rest_.remove_prefix(length);
    return std::string(1, static_cast<char>(*value));
  }

  std::string_view rest_;
  int depth_ = 0;
  bool has_blocks_ = false;
};

}  // namespace

Result<Strings> parse_command_line(std::string_view content) {
  if (content.find('\0') != std::string_view::npos) return failure(EINVAL, "it is not text");
  Lexer lexer(content);
  Strings words = TRY(lexer.words());
  return lexer.has_blocks() ? Strings{"execlineb", "-Pc", std::string(content)} : words;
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
