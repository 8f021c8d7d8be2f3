#include "senary/sys/strings.hpp"

#include <algorithm>
#include <charconv>
#include <numeric>

namespace senary {
namespace {

/// Levenshtein distance in which swapping two neighbours is one edit.
size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<size_t> older(to.size() + 1);
  std::vector<size_t> previous(to.size() + 1);
  std::vector<size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (size_t i = 1; i <= from.size(); ++i) {
    older.swap(previous);
    previous.swap(row);
    row[0] = i;
    for (size_t j = 1; j <= to.size(); ++j) {
      row[j] = std::min({previous[j] + 1, row[j - 1] + 1, previous[j - 1] + (from[i - 1] == to[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && from[i - 1] == to[j - 2] && from[i - 2] == to[j - 1]) {
        row[j] = std::min(row[j], older[j - 2] + 1);
      }
    }
  }
  return row.back();
}

std::string_view without_final_slashes(std::string_view path) {
  while (path.size() > 1 && path.back() == '/') path.remove_suffix(1);
  return path;
}

}  // namespace

std::optional<uint64_t> parse_unsigned(std::string_view digits, uint64_t most, int base) {
  uint64_t value = 0;
  const char* begin = digits.data();
  const char* end = begin + digits.size();
  const auto [stop, error] = std::from_chars(begin, end, value, base);
  if (error != std::errc() || stop != end || value > most) return std::nullopt;
  return value;
}

std::optional<uint64_t> parse_thousandths(std::string_view written) {
  const size_t point = written.find('.');
  std::string fraction(point == std::string_view::npos ? "0" : written.substr(point + 1));
  const auto whole = point == 0 ? 0 : parse_unsigned(written.substr(0, point));
  if (!whole || fraction.empty() || fraction.find_first_not_of("0123456789") != std::string::npos) return std::nullopt;
  const bool has_more = fraction.find_first_not_of('0', 3) != std::string::npos;
  fraction.resize(3, '0');
  return *whole * 1000 + parse_unsigned(fraction).value_or(0) + (has_more ? 1 : 0);
}

std::string_view trim(std::string_view input) {
  const size_t first = input.find_first_not_of(blanks);
  if (first == std::string_view::npos) return {};
  return input.substr(first, input.find_last_not_of(blanks) - first + 1);
}

std::string lowercase(std::string_view input) {
  std::string lowered(input);
  for (char& letter : lowered) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return lowered;
}

Strings split(std::string_view input, std::string_view separators) {
  Strings pieces;
  for (size_t start = input.find_first_not_of(separators); start != std::string_view::npos;) {
    const size_t end = input.find_first_of(separators, start);
    pieces.emplace_back(input.substr(start, end - start));
    start = input.find_first_not_of(separators, end);
  }
  return pieces;
}

std::string join(const Strings& pieces, std::string_view separator) {
  std::string joined;
  for (const auto& piece : pieces) {
    if (&piece != pieces.data()) joined += separator;
    joined += piece;
  }
  return joined;
}

bool is_listed(std::string_view name, std::string_view list) {
  for (size_t start = 0; start < list.size();) {
    const size_t end = std::min(list.find(' ', start), list.size());
    if (list.substr(start, end - start) == name) return true;
    start = end + 1;
  }
  return false;
}

std::string pack_strings(const Strings& items) {
  std::string packed;
  for (const auto& item : items) packed.append(item).push_back('\0');
  return packed;
}

Strings unpack_strings(std::string_view packed) {
  Strings items;
  while (!packed.empty()) {
    items.emplace_back(packed.substr(0, packed.find('\0')));
    packed.remove_prefix(std::min(packed.size(), items.back().size() + 1));
  }
  return items;
}

std::optional<bool> parse_switch(std::string_view value) {
  const Strings words = split(lowercase(value), " \t\r\n\"'");
  const auto is_among = [&](std::string_view list) {
    return words.size() == 1 && list.find(' ' + words[0] + ' ') != std::string_view::npos;
  };
  if (is_among(" 1 true t yes y on enable enabled ")) return true;
  if (words.empty() || is_among(" 0 false f no n off disable disabled ")) return false;
  return std::nullopt;
}

bool is_strictly_true(std::string_view value) {
  const std::string word = lowercase(value);
  return word == "1" || word == "true" || word == "yes";
}

bool is_true(std::string_view value) { return parse_switch(value).value_or(false); }

size_t utf8_length(std::string_view input) {
  const auto byte = [&](size_t at) { return static_cast<unsigned char>(input[at]); };
  const unsigned lead = byte(0);
  if (lead < 0x80) return 1;
  if (lead < 0xC2 || lead > 0xF4) return 0;
  const size_t length = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
  if (input.size() < length) return 0;
  unsigned code = lead & (0x7FU >> length);
  for (size_t at = 1; at < length; ++at) {
    if ((byte(at) & 0xC0U) != 0x80) return 0;
    code = code << 6U | (byte(at) & 0x3FU);
  }
  const unsigned least = length == 2 ? 0x80 : length == 3 ? 0x800 : 0x10000;
  const bool surrogate = code >= 0xD800 && code <= 0xDFFF;
  return code >= least && code <= 0x10FFFF && !surrogate ? length : 0;
}

std::string printable(std::string_view input) {
  std::string shown;
  while (!input.empty()) {
    const auto lead = static_cast<unsigned char>(input[0]);
    const bool is_control = lead < 0x20 || lead == 0x7F || (lead == 0xC2 && input.substr(1, 1) < "\xA0");
    const size_t length = is_control ? 0 : utf8_length(input);
    if (length == 0) {
      shown += text("\\x{:02x}", static_cast<unsigned char>(input[0]));
    } else {
      shown += input.substr(0, length);
    }
    input.remove_prefix(std::max<size_t>(length, 1));
  }
  return shown;
}

std::string quote(std::string_view input) {
  constexpr size_t most = 80;
  return text("'{}{}'", printable(input.substr(0, most)), input.size() > most ? "..." : "");
}

bool looks_like_utf16(std::string_view content) {
  if (content.starts_with("\xFF\xFE") || content.starts_with("\xFE\xFF")) return true;
  return content.size() >= 2 && content.size() % 2 == 0 && (content[0] == '\0') != (content[1] == '\0');
}

Result<std::string> clean_text(std::string_view content, std::string_view file) {
  if (looks_like_utf16(content)) return failure(EILSEQ, "{} is UTF-16 text; save it as UTF-8", file);
  if (content.starts_with(utf8_bom)) content.remove_prefix(utf8_bom.size());
  std::string cleaned;
  cleaned.reserve(content.size());
  for (size_t at = 0; at < content.size(); ++at) {
    const bool ends_line = at + 1 == content.size() || content[at + 1] == '\n';
    if (content[at] != '\r' || !ends_line) cleaned += content[at];
  }
  return cleaned;
}

std::string suggestion(std::string_view word, const Strings& candidates) {
  const std::string lowered = lowercase(word.substr(0, 255));
  size_t least = std::max<size_t>(lowered.size() / 3, lowered.size() > 3 ? 2 : 1) + 1;
  const std::string* nearest = nullptr;
  for (const auto& candidate : candidates) {
    size_t distance = edit_distance(lowered, lowercase(candidate));
    if (lowered.size() > 2 && candidate.find(lowered) != std::string::npos) distance = std::min<size_t>(distance, 1);
    if (distance < least) {
      least = distance;
      nearest = &candidate;
    }
  }
  return nearest != nullptr ? text("; did you mean {}?", printable(*nearest)) : "";
}

std::string_view base_name(std::string_view path) {
  path = without_final_slashes(path);
  return path.substr(path.rfind('/') + 1);
}

std::string dir_name(std::string_view path) {
  path = without_final_slashes(path);
  const size_t slash = path.rfind('/');
  if (slash == std::string_view::npos) return ".";
  return std::string(without_final_slashes(path.substr(0, slash + 1)));
}

}  // namespace senary
