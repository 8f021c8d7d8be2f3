#include "senary/cli/json.hpp"

#include <unistd.h>

#include <algorithm>

#include "senary/container/tuning.hpp"
#include "senary/protocol/tai64n.hpp"

namespace senary {
namespace {

std::string json_string(std::string_view bytes) {
  std::string quoted = "\"";
  for (size_t length = 0; !bytes.empty(); bytes.remove_prefix(std::max<size_t>(length, 1))) {
    length = utf8_length(bytes);
    const auto lead = static_cast<unsigned char>(bytes[0]);
    // An escape keeps a control character from a terminal, and from a reader that takes U+0085 for the end of a line.
    const auto code = length == 2 && lead == 0xC2 ? static_cast<unsigned char>(bytes[1]) : lead;
    if (length == 0) {
      quoted += text("\\\\x{:02x}", lead);
    } else if (code < ' ' || (code >= 0x7F && code < 0xA0)) {
      quoted += text("\\u{:04x}", code);
    } else {
      if (lead == '"' || lead == '\\') quoted += '\\';
      quoted += bytes.substr(0, length);
    }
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

JsonObject& JsonObject::strings(const char* key, const Strings& values) {
  Strings items;
  for (const std::string& value : values) items.push_back(json_string(value));
  return add(key, text("[{}]", join(items, ", ")));
}

JsonObject& JsonObject::object(const char* key, const JsonObject& value) {
  return add(key, text("{{{}}}", value.members_));
}

std::string JsonObject::line() const { return text("{{{}}}\n", members_); }

std::string json_time(WallTime time) {
  const std::string stamp = readable_stamp(time, Zone::utc);
  return text("{}T{}Z", stamp.substr(0, stamp.find(' ')), stamp.substr(stamp.find(' ') + 1, sizeof "10:00:00.123" - 1));
}

std::string json_log_line(std::string_view time, std::string_view service, int stream, std::string_view message) {
  return text("{{\"time\": \"{}\", \"service\": {}, \"stream\": \"{}\", \"message\": {}}}\n", time,
              json_string(service), stream == STDOUT_FILENO ? "stdout" : "stderr", json_string(message));
}

std::string json_report_line(std::string_view message) {
  return json_log_line(json_time(wall_now()), own_log_label, STDERR_FILENO, message);
}

std::string json_array(const std::vector<JsonObject>& objects) {
  Strings items;
  for (const JsonObject& object : objects) items.push_back(text("{{{}}}", object.members_));
  return items.empty() ? "[]\n" : text("[\n  {}\n]\n", join(items, ",\n  "));
}

}  // namespace senary
