#pragma once

#include "senary/sys/strings.hpp"

namespace senary::hermes {

/// A JSON object as Python's json module reads and writes it, which allows NaN, Infinity and lone surrogates. Only the
/// top level is taken apart, and everything keeps its spelling, so time is linear and a rewrite changes no other value.
class PythonObject {
 public:
  static constexpr size_t deepest = 256;

  /// EINVAL, with a message that goes on from the name of the file.
  static Result<PythonObject> parse(std::string_view content);

  /// The content of a string, `{...}` or `[...]`, or another value as it is spelled. Nothing if it is absent or null.
  std::optional<std::string> get(std::string_view key) const;
  /// A value's JSON text, or `null` if it is absent.
  std::string_view spelling(std::string_view key) const;
  /// `key` needs no escapes, and `json` is a value's JSON text.
  void set(std::string_view key, const std::string& json);
  /// One line, with no blanks between tokens.
  std::string dump() const;

  /// Both are JSON text.
  struct Member {
    std::string key;
    std::string value;
  };

 private:
  std::vector<Member> members_;
};

}  // namespace senary::hermes
