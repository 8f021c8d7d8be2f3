#include "senary/cli/json.hpp"

#include <algorithm>

namespace senary {
namespace {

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

}  // namespace

JsonObject& JsonObject::add(const char* key, std::string_view json) {
  members_ += text("{}{}: {}", members_.empty() ? "" : ", ", json_string(key), json);
  return *this;
}

JsonObject& JsonObject::string(const char* key, std::optional<std::string_view> value) {
  return add(key, value ? json_string(*value) : "null");
}

JsonObject& JsonObject::number(const char* key, std::optional<int64_t> value) {
  return add(key, value ? text("{}", *value) : "null");
}

JsonObject& JsonObject::boolean(const char* key, bool value) { return add(key, value ? "true" : "false"); }

std::string json_array(const std::vector<JsonObject>& objects) {
  Strings items;
  for (const JsonObject& object : objects) items.push_back(text("{{{}}}", object.members_));
  return items.empty() ? "[]\n" : text("[\n  {}\n]\n", join(items, ",\n  "));
}

}  // namespace senary
