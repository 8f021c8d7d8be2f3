#pragma once

#include "senary/sys/clock.hpp"
#include "senary/sys/strings.hpp"

namespace senary {

/// A JSON object on one line. Any bytes make a valid string: invalid UTF-8 reads as \xNN, as in messages.
class JsonObject {
 public:
  /// A value that is absent is written as null.
  JsonObject& string(const char* key, std::optional<std::string_view> value);
  JsonObject& number(const char* key, std::optional<int64_t> value);
  JsonObject& boolean(const char* key, bool value);
  JsonObject& strings(const char* key, const Strings& values);
  JsonObject& object(const char* key, const JsonObject& value);
  /// The object and a newline, for a stream of them.
  std::string line() const;

 private:
  friend std::string json_array(const std::vector<JsonObject>& objects);
  JsonObject& add(const char* key, std::string_view json);

  std::string members_;
};

/// A document that is an array of objects, one a line.
std::string json_array(const std::vector<JsonObject>& objects);

/// RFC 3339 in UTC, to the millisecond: `2026-05-29T10:00:00.123Z`.
std::string json_time(WallTime time);

/// A line of the container's log under SENARY_LOG_FORMAT=json. `stream` is 1 or 2.
std::string json_log_line(std::string_view time, std::string_view service, int stream, std::string_view message);
/// The same for a message of senary's own, as `report::set_format` takes it.
std::string json_report_line(std::string_view message);

}  // namespace senary
