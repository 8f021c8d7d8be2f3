#include "senary/sys/result.hpp"

#include <cstring>

namespace senary {

SharedError::SharedError(const Error& error) : SharedError(Error(error)) {}
SharedError::SharedError(Error&& error) : error_(std::make_shared<const Error>(std::move(error))) {}
SharedError::SharedError(const SharedError& other) noexcept = default;
SharedError& SharedError::operator=(const SharedError& other) noexcept = default;
SharedError::~SharedError() = default;

SharedError::operator const Error&() const {
  static const Error none;
  return error_ ? *error_ : none;
}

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
