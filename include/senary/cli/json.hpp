#pragma once

#include "senary/sys/strings.hpp"

namespace senary {

/// A JSON string that is valid for any bytes: invalid UTF-8 reads as \xNN, as in messages.
std::string json_string(std::string_view bytes);

/// A document that is an array of `items`, which are JSON already, one a line.
std::string json_array(const Strings& items);

}  // namespace senary
