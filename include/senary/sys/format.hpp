#pragma once

#include <fmt/core.h>

#include <string>

namespace senary {

/// The one place where fmt's engine is instantiated, so that every other file compiles against `core.h` alone.
std::string format_erased(fmt::string_view pattern, fmt::format_args arguments);

template <class... Args>
std::string text(fmt::format_string<const Args&...> pattern, const Args&... arguments) {
  return format_erased(pattern, fmt::make_format_args(arguments...));
}

}  // namespace senary
