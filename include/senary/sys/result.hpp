#pragma once

#include <cerrno>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>

#include "senary/sys/format.hpp"

namespace senary {

/// A failure: an errno value for the caller to branch on, and a message that names action, object and cause.
struct Error {
  int code = 0;
  std::string message;
};

struct Done {};

/// A value or an Error. `Result<>` carries no value, and `return {};` is its success.
template <class T = Done>
class [[nodiscard]] Result {
 public:
  Result() : value_(std::in_place) {}
  Result(const T& value) : value_(value) {}
  Result(T&& value) : value_(std::move(value)) {}
  Result(const Error& error) : error_(error) {}
  Result(Error&& error) : error_(std::move(error)) {}

  explicit operator bool() const { return value_.has_value(); }
  T& operator*() { return *value_; }
  const T& operator*() const { return *value_; }
  T* operator->() { return &*value_; }
  const T* operator->() const { return &*value_; }
  const Error& error() const { return error_; }
  bool failed_with(int code) const { return !value_ && error().code == code; }
  T value_or(T fallback) && { return value_ ? std::move(*value_) : std::move(fallback); }
  /// The value, or an empty one after an error. It marks a place where failing to read is as good as finding nothing.
  T ignoring_error() && { return value_ ? std::move(*value_) : T(); }

 private:
  std::optional<T> value_;
  Error error_;
};

/// Yields the value of a Result, or returns its Error from the enclosing function.
/// In braces it may only be the first element: a return from a later one would leak those before it.
#define TRY(...)                      \
  ({                                  \
    auto&& tried = (__VA_ARGS__);     \
    if (!tried) return tried.error(); \
    std::move(*tried);                \
  })

Error describe_errno(int code, fmt::string_view action, fmt::format_args arguments);

/// "unable to ACTION: CAUSE", with the cause taken from errno.
template <class... Args>
Error os_error(fmt::format_string<const Args&...> action, const Args&... arguments) {
  return describe_errno(errno, action, fmt::make_format_args(arguments...));
}

template <class... Args>
Error failure(int code, fmt::format_string<const Args&...> message, const Args&... arguments) {
  return {code, text(message, arguments...)};
}

/// Prefixes "PLACE: " to an error about a path that is relative to PLACE.
Error within(std::string_view place, const Error& error);

/// Marks a result as deliberately unchecked: for clean-up, or where the next step reports the consequence.
template <class T>
void best_effort(const Result<T>& /*result*/) {}

/// Whether a call failed because its path leads to nothing: a part of it is missing, or is not a directory.
template <class T>
bool is_absent(const Result<T>& result) {
  return result.failed_with(ENOENT) || result.failed_with(ENOTDIR);
}

/// Whether a look at a path leaves it open that something is there: it is neither absent nor a loop of links.
template <class T>
bool may_be_there(const Result<T>& look) {
  return !is_absent(look) && !look.failed_with(ELOOP);
}

/// Whether the same call may succeed a moment later without anyone changing a file.
bool is_transient(int code);

}  // namespace senary
