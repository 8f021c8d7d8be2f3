#include "senary/log/expression.hpp"

#include <algorithm>
#include <bitset>
#include <cwctype>

namespace senary::log {
namespace {

using Bytes = std::bitset<256>;

constexpr uint64_t most_repeats = 255;

/// A bracket expression for exactly these bytes. It starts with a newline, which no line holds, so it is never empty.
std::string bracket_for(const Bytes& bytes) {
  std::string bracket = bytes[']'] ? "[]\n" : "[\n";
  for (size_t byte = 1; byte < bytes.size(); ++byte) {
    if (bytes[byte] && byte != ']' && byte != '-') bracket += static_cast<char>(byte);
  }
  return bracket + (bytes['-'] ? "-]" : "]");
}

std::string literal(char byte) { return bracket_for(Bytes().set(static_cast<unsigned char>(byte))); }

class Translator {
 public:
  explicit Translator(std::string_view expression) : rest_(expression) {}

  Result<std::string> translate() {
    std::string result;
    size_t open_groups = 0;
    while (!rest_.empty()) {
      if (at_repetition()) return failure(EINVAL, "{} follows nothing that it could repeat", rest_[0]);
      const char byte = take();
      if (byte == '(' || byte == '|') {
        if (byte == '(') ++open_groups;
        result += byte;
      } else if (byte == ')' && open_groups > 0) {
        --open_groups;
        result += ')' + TRY(repetitions());
      } else {
        is_anchor_ = false;
        const std::string translated = TRY(atom(byte));
        const std::string repeated = TRY(repetitions());
        // To musl, a repeated anchor must hold once, unless the count is zero.
        if (!is_anchor_) result += translated + repeated;
        if (is_anchor_ && repeated.find(",0}") == std::string::npos) result += translated;
      }
    }
    return result;
  }

 private:
  char take() {
    const char byte = rest_[0];
    rest_.remove_prefix(1);
    return byte;
  }

  bool skip(std::string_view prefix) {
    if (!rest_.starts_with(prefix)) return false;
    rest_.remove_prefix(prefix.size());
    return true;
  }

  std::string_view take_digits(std::string_view digits, size_t most = SIZE_MAX) {
    const std::string_view taken = rest_.substr(0, std::min(most, rest_.find_first_not_of(digits)));
    rest_.remove_prefix(taken.size());
    return taken;
  }

  bool at_repetition() const { return !rest_.empty() && std::string_view("*+?{").find(rest_[0]) != std::string::npos; }

  Result<std::string> repetitions() {
    std::string result;
    while (at_repetition()) result += skip("{") ? TRY(interval()) : std::string(1, take());
    return result;
  }

  Result<std::string> interval() {
    const std::string_view first = take_digits("0123456789");
    const std::string_view second = skip(",") ? take_digits("0123456789") : first;
    const auto least = parse_unsigned(first, most_repeats);
    const auto most = second.empty() ? most_repeats : parse_unsigned(second, most_repeats);
    if (!least || !most || *most < *least || !skip("}"))
      return failure(EINVAL, "a count must be {{M}}, {{M,}} or {{M,N}}, in order and up to {}", most_repeats);
    return second.empty() ? text("{{{},}}", *least) : text("{{{},{}}}", *least, *most);
  }

  std::string anchor(std::string translated) {
    is_anchor_ = true;
    return translated;
  }

  Result<std::string> atom(char byte) {
    switch (byte) {
      case '.': return std::string(".");
      case '^':
      case '$': return anchor({byte});
      case '[': return bracket();
      case '\\': return escape();
      default: return literal(byte);
    }
  }

  Result<std::string> escape() {
    if (rest_.empty()) return failure(EINVAL, "it ends in a backslash");
    const char byte = take();
    if (const size_t index = std::string_view("tnrfae").find(byte); index != std::string::npos)
      return literal("\t\n\r\f\a\033"[index]);
    switch (byte) {
      case 'd': return std::string("[0-9]");
      case 'D': return std::string("[^0-9]");
      case 's':
      case 'S':
      case 'w':
      case 'W': return std::string{'\\', byte};
      case '<':
      case '>':
      case 'B': return anchor({'\\', byte});
      // To musl, either end of a line is a boundary, even with no word there.
      case 'b': return anchor("(\\b|^|$)");
      case 'x': return hexadecimal();
      default: return literal(byte);
    }
  }

  Result<std::string> hexadecimal() {
    const bool is_braced = skip("{");
    const uint64_t code =
        parse_unsigned(take_digits("0123456789abcdefABCDEF", is_braced ? 8 : 2), UINT32_MAX, 16).value_or(0);
    if (is_braced && !skip("}")) return failure(EINVAL, "\\x{{ is never closed");
    // musl reads the bytes above 127 as the characters from U+DF80.
    const bool is_byte = code < 0x80 || (code >= 0xdf80 && code <= 0xdfff);
    return is_byte ? literal(static_cast<char>(code & 0xffU)) : bracket_for({});
  }

  Result<std::string> bracket() {
    const bool is_negated = skip("^");
    Bytes bytes;
    for (bool is_first = true; is_first || !skip("]"); is_first = false) {
      if (rest_.size() < 2) return failure(EINVAL, "a [ is never closed");
      if (rest_.starts_with("[.") || rest_.starts_with("[=")) return failure(EINVAL, "[. and [= are not supported");
      const bool starts_range = rest_[1] == '-' && !rest_.substr(2).starts_with(']');
      if (rest_[0] == '-' && !is_first && rest_[1] != ']' && !starts_range)
        return failure(EINVAL, "a - must come first or last between [ and ]");
      bytes |= skip("[:") ? TRY(named_class()) : TRY(range(starts_range));
    }
    return bracket_for(is_negated ? ~bytes : bytes);
  }

  Result<Bytes> range(bool has_two_ends) {
    const auto first = static_cast<unsigned char>(take());
    auto last = first;
    if (has_two_ends && skip("-")) last = rest_.empty() ? 0 : static_cast<unsigned char>(take());
    if (last < first) return failure(EINVAL, "a range ends before it starts");
    Bytes bytes;
    for (size_t byte = first; byte <= last; ++byte) bytes.set(byte);
    return bytes;
  }

  Result<Bytes> named_class() {
    const std::string name(rest_.substr(0, rest_.find(':')));
    const std::wctype_t type = std::wctype(name.c_str());
    if (type == 0 || !skip(name + ":]")) return failure(EINVAL, "{} is no class of characters", quote(name));
    Bytes bytes;
    for (std::wint_t byte = 1; byte < 0x80; ++byte) bytes[byte] = std::iswctype(byte, type) != 0;
    return bytes;
  }

  std::string_view rest_;
  /// Whether the last atom matches a place, and no byte.
  bool is_anchor_ = false;
};

}  // namespace

Result<std::string> translate_for_glibc(std::string_view expression) { return Translator(expression).translate(); }

}  // namespace senary::log
