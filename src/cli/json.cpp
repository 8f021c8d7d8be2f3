#include "senary/cli/json.hpp"

#include <algorithm>

namespace senary {

std::string json_string(std::string_view bytes) {
  std::string quoted = "\"";
  const auto is_control = [](unsigned char byte) { return byte < ' ' || byte == 0x7F; };
  while (!bytes.empty()) {
    const auto plain = static_cast<size_t>(std::find_if(bytes.begin(), bytes.end(), is_control) - bytes.begin());
    for (const char byte : printable(bytes.substr(0, plain))) {
      if (byte == '"' || byte == '\\') quoted += '\\';
      quoted += byte;
    }
    if (plain < bytes.size()) quoted += text("\\u{:04x}", int{bytes[plain]});
    bytes.remove_prefix(std::min(bytes.size(), plain + 1));
  }
  return quoted + '"';
}

std::string json_array(const Strings& items) {
  return items.empty() ? "[]\n" : text("[\n  {}\n]\n", join(items, ",\n  "));
}

}  // namespace senary
