#pragma once

#include "senary/sys/clock.hpp"
#include "senary/sys/strings.hpp"

namespace senary::launch {

/// What `senary probe` looks at.
struct Target {
  enum class Kind { tcp, http, socket, file };

  Kind kind = Kind::file;
  /// A name or a numeric address, in lower case and without brackets.
  std::string host = {};
  uint16_t port = 0;
  /// `HOST:PORT` as it was written.
  std::string authority = {};
  /// A file's or a socket's path, or what an HTTP request asks for.
  std::string path = {};
};

Result<Target> parse_target(std::string_view written);

/// The numeric addresses of a host, to be tried in order, given the content of /etc/hosts.
Strings addresses_of(const std::string& host, std::string_view hosts_file);

/// The status of the final response in what a server has sent so far; nothing until its header is whole.
Result<std::optional<unsigned>> parse_http_status(std::string_view received);

/// A check gets 5 s from the supervisor, so this leaves time to name the cause.
inline constexpr Millis usual_probe_timeout = 4s;

/// Returns by `deadline`, whatever the server does. An error says why the target did not pass.
Result<> probe(const Target& target, Instant deadline);

}  // namespace senary::launch
