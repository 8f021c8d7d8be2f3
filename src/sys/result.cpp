#include "senary/sys/result.hpp"

#include <cstring>

namespace senary {

Error describe_errno(int code, fmt::string_view action, fmt::format_args arguments) {
  return failure(code, "unable to {}: {}", format_erased(action, arguments), std::strerror(code));
}

Error within(std::string_view place, const Error& error) { return failure(error.code, "{}: {}", place, error.message); }

bool is_transient(int code) {
  switch (code) {
    case EAGAIN:
    case EDQUOT:
    case EINTR:
    case EMFILE:
    case ENFILE:
    case ENOMEM:
    case ENOSPC:
    case ETXTBSY: return true;
    default: return false;
  }
}

}  // namespace senary
