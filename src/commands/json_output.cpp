#include "senary/commands/json_output.hpp"

namespace senary {

std::string json_string(std::string_view bytes) {
  std::string quoted = "\"";
  for (const char byte : printable(bytes)) {
    if (byte == '"' || byte == '\\') quoted += '\\';
    quoted += byte == '\t' ? std::string_view("\\t") : std::string_view(&byte, 1);
  }
  return quoted + '"';
}

std::string json_array(const Strings& items) {
  return items.empty() ? "[]\n" : text("[\n  {}\n]\n", join(items, ",\n  "));
}

}  // namespace senary
