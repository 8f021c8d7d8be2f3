#pragma once

#include "senary/sys/clock.hpp"
#include "senary/sys/strings.hpp"

namespace senary::launch {

/// What `senary probe` looks at.
struct Target {
  enum class Kind { tcp, http, socket, file };

  Kind kind = Kind::file;
  /// Numeric addresses, to be tried in order.
  Strings addresses = {};
  uint16_t port = 0;
  /// `HOST:PORT` as it was written.
  std::string authority = {};
  /// A file's or a socket's path, or what an HTTP request asks for.
  std::string path = {};
};

Result<Target> parse_target(std::string_view written);

/// The status of the final response in what a server has sent so far; nothing if more has to come.
Result<std::optional<unsigned>> parse_http_status(std::string_view received);

/// Returns by `deadline`, whatever the server does. An error says why the target did not pass.
Result<> probe(const Target& target, Instant deadline);

}  // namespace senary::launch
