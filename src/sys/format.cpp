// Debian has no libfmt.a. The fixed separator keeps std::locale out of the executable.
#define FMT_HEADER_ONLY
#define FMT_STATIC_THOUSANDS_SEPARATOR ','

#include "senary/sys/format.hpp"

#include <fmt/format.h>

namespace senary {

std::string format_erased(fmt::string_view pattern, fmt::format_args arguments) {
  return fmt::vformat(pattern, arguments);
}

}  // namespace senary
