#include "senary/hermes/python_json.hpp"

#include <algorithm>

namespace senary::hermes {
namespace {

using Member = PythonObject::Member;

/// What may follow a backslash, apart from `u`, and what each stands for.
constexpr std::string_view escape_letters = "\"\\/bfnrt";
constexpr std::string_view escaped_bytes = "\"\\/\b\f\n\r\t";

/// The number that the four characters after `\u` spell.
std::optional<uint64_t> code_unit(std::string_view digits) {
  return digits.size() == 4 ? parse_unsigned(digits, 0xFFFF, 16) : std::nullopt;
}

/// Checks the grammar, and copies the tokens without the blanks between them.
class Parser {
 public:
  explicit Parser(std::string_view content) : rest_(content) {}

  bool document() {
    if (rest_.starts_with(utf8_bom)) rest_.remove_prefix(utf8_bom.size());
    return value(0) && rest_.empty();
  }

  size_t unread() const { return rest_.size(); }

  std::vector<Member> members;
  std::string tokens;
  bool is_too_deep = false;

 private:
  bool copy(size_t count) {
    tokens += rest_.substr(0, count);
    rest_.remove_prefix(count);
    return true;
  }

  bool accept(std::string_view token) { return rest_.starts_with(token) && copy(token.size()); }
  bool accept_one_of(std::string_view bytes) {
    return !rest_.empty() && bytes.find(rest_[0]) != std::string_view::npos && copy(1);
  }
  size_t span_of(std::string_view bytes) const { return std::min(rest_.find_first_not_of(bytes), rest_.size()); }
  void skip_blanks() { rest_.remove_prefix(span_of(" \t\r\n")); }

  bool digits() {
    const size_t count = span_of("0123456789");
    return count > 0 && copy(count);
  }

  bool number() {
    accept("-");
    if (accept("Infinity")) return true;
    if (!accept("0") && !digits()) return false;
    if (accept(".") && !digits()) return false;
    if (!accept_one_of("eE")) return true;
    accept_one_of("+-");
    return digits();
  }

  bool character() {
    if (accept("\\u")) return code_unit(rest_.substr(0, 4)) && copy(4);
    if (accept("\\")) return accept_one_of(escape_letters);
    if (rest_.empty()) return false;
    const auto lead = static_cast<unsigned char>(rest_[0]);
    if (lead < 0x80) return lead >= ' ' && copy(1);
    const std::string_view sequence = rest_.substr(0, lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4);
    // U+0080 to U+009F are the only valid characters outside ASCII that are not printable.
    const bool is_control = sequence >= "\xC2\x80" && sequence <= "\xC2\x9F";
    return (is_control || printable(sequence) == sequence) && copy(sequence.size());
  }

  bool string() {
    if (!accept("\"")) return false;
    while (!accept("\"")) {
      if (!character()) return false;
    }
    return true;
  }

  bool member(size_t depth) {
    const size_t begin = tokens.size();
    skip_blanks();
    if (!string()) return false;
    const size_t colon = tokens.size();
    skip_blanks();
    if (!accept(":") || !value(depth)) return false;
    if (depth == 1) members.push_back({.key = tokens.substr(begin, colon - begin), .value = tokens.substr(colon + 1)});
    return true;
  }

  /// The rest of an object or an array.
  bool items(std::string_view closer, size_t depth) {
    is_too_deep = depth > PythonObject::deepest;
    if (is_too_deep) return false;
    skip_blanks();
    if (accept(closer)) return true;
    while (closer == "}" ? member(depth) : value(depth)) {
      if (!accept(",")) return accept(closer);
    }
    return false;
  }

  bool bare_value(size_t depth) {
    if (accept("{")) return items("}", depth + 1);
    if (accept("[")) return items("]", depth + 1);
    if (rest_.starts_with('"')) return string();
    return accept("null") || accept("true") || accept("false") || accept("NaN") || number();
  }

  bool value(size_t depth) {
    skip_blanks();
    if (!bare_value(depth)) return false;
    skip_blanks();
    return true;
  }

  std::string_view rest_;
};

/// The content of a valid string. An escape for a character outside ASCII stays, since no word that we look for has
/// one.
std::string unquote(std::string_view json) {
  std::string content;
  for (size_t at = 1; at + 1 < json.size(); ++at) {
    if (json[at] != '\\') {
      content += json[at];
    } else if (json[++at] != 'u') {
      content += escaped_bytes[escape_letters.find(json[at])];
    } else if (const uint64_t unit = code_unit(json.substr(at + 1, 4)).value_or(0); unit < 0x80) {
      content += static_cast<char>(unit);
      at += 4;
    } else {
      content += "\\u";
    }
  }
  return content;
}

}  // namespace

Result<PythonObject> PythonObject::parse(std::string_view content) {
  if (looks_like_utf16(content)) return failure(EINVAL, "is UTF-16 text; save it as UTF-8");
  Parser parser(content);
  const bool is_valid = parser.document();
  if (parser.is_too_deep) return failure(EINVAL, "is nested more than {} deep", deepest);
  if (!is_valid) return failure(EINVAL, "is not valid JSON at byte {}", content.size() - parser.unread() + 1);
  if (!parser.tokens.starts_with('{')) return failure(EINVAL, "is not a JSON object");
  PythonObject object;
  object.members_ = std::move(parser.members);
  return object;
}

std::string_view PythonObject::spelling(std::string_view key) const {
  // The last of two members with one key counts.
  const auto found =
      std::find_if(members_.rbegin(), members_.rend(), [&](const Member& one) { return unquote(one.key) == key; });
  return found == members_.rend() ? std::string_view("null") : found->value;
}

std::optional<std::string> PythonObject::get(std::string_view key) const {
  const std::string json(spelling(key));
  if (json == "null") return std::nullopt;
  if (json.starts_with('{') || json.starts_with('[')) return text("{}...{}", json.front(), json.back());
  return json.starts_with('"') ? unquote(json) : json;
}

void PythonObject::set(std::string_view key, const std::string& json) {
  bool is_present = false;
  for (Member& member : members_) {
    if (unquote(member.key) != key) continue;
    member.value = json;
    is_present = true;
  }
  if (!is_present) members_.push_back({.key = text("\"{}\"", key), .value = json});
}

std::string PythonObject::dump() const {
  std::string line = "{";
  for (const Member& member : members_) line += text("{}{}:{}", line.size() > 1 ? "," : "", member.key, member.value);
  return line + "}\n";
}

}  // namespace senary::hermes
