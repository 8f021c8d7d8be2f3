#include "senary/sys/result.hpp"

#include <atomic>
#include <cstring>

namespace senary {

struct SharedError::Held {
  Error error;
  std::atomic<size_t> holders = 1;
};

SharedError::SharedError(const Error& error) : SharedError(Error(error)) {}
SharedError::SharedError(Error&& error) : held_(new Held{std::move(error)}) {}

SharedError& SharedError::operator=(const SharedError& other) noexcept {
  if (this != &other) release(std::exchange(held_, share(other.held_)));
  return *this;
}

SharedError::Held* SharedError::share(Held* held) noexcept {
  if (held != nullptr) ++held->holders;
  return held;
}

void SharedError::release(Held* held) noexcept {
  if (held != nullptr && --held->holders == 0) delete held;
}

const Error& SharedError::error_of(const Held* held) noexcept {
  static const Error none;
  return held != nullptr ? held->error : none;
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
