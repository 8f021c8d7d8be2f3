#pragma once

#include "senary/sys/strings.hpp"

namespace senary {

/// A flat JSON object on one line. Any bytes make a valid string: invalid UTF-8 reads as \xNN, as in messages.
class JsonObject {
 public:
  /// A value that is absent is written as null.
  JsonObject& string(const char* key, std::optional<std::string_view> value);
  JsonObject& number(const char* key, std::optional<int64_t> value);
  JsonObject& boolean(const char* key, bool value);

 private:
  friend std::string json_array(const std::vector<JsonObject>& objects);
  JsonObject& add(const char* key, std::string_view json);

  std::string members_;
};

/// A document that is an array of objects, one a line.
std::string json_array(const std::vector<JsonObject>& objects);

}  // namespace senary
