// The text that `senary probe` reads: its target, and a server's answer.
#include <arpa/inet.h>
#include <sys/un.h>

#include <algorithm>

#include "senary/launch/probe.hpp"

namespace senary::launch {
namespace {

constexpr uint16_t http_port = 80;

bool is_address(int family, const std::string& written) {
  in6_addr address{};
  return inet_pton(family, written.c_str(), &address) == 1;
}

Result<> read_authority(std::string_view authority, Target& target) {
  target.authority = authority;
  const bool is_bracketed = authority.starts_with('[') && authority.find(']') != std::string_view::npos;
  const size_t end = is_bracketed ? authority.find(']') + 1 : std::min(authority.rfind(':'), authority.size());
  const std::string host(is_bracketed ? authority.substr(1, end - 2) : authority.substr(0, end));
  if (!is_bracketed && lowercase(host) == "localhost") {
    target.addresses = {"127.0.0.1", "::1"};
  } else if (is_address(is_bracketed ? AF_INET6 : AF_INET, host)) {
    target.addresses = {host};
  } else {
    return failure(EINVAL, "the host must be localhost or a numeric address, such as 127.0.0.1 or [::1]");
  }
  const std::string_view rest = authority.substr(end);
  auto port = rest.starts_with(':') ? parse_unsigned(rest.substr(1), UINT16_MAX) : std::nullopt;
  if (rest.empty() && target.kind == Target::Kind::http) port = http_port;
  if (!port || *port == 0) return failure(EINVAL, "it needs a port from 1 to 65535");
  target.port = static_cast<uint16_t>(*port);
  return {};
}

/// Blanks and what is not ASCII are percent-encoded, as a browser would.
std::string request_path(std::string_view written) {
  std::string path = written.starts_with('/') ? "" : "/";
  for (const char byte : written.substr(0, written.find('#'))) {
    const unsigned code = static_cast<unsigned char>(byte);
    path += code <= ' ' || code > '~' ? text("%{:02X}", code) : std::string(1, byte);
  }
  return path;
}

Result<Target> read_target(std::string_view written) {
  const auto is_control = [](char byte) { return static_cast<unsigned char>(byte) < ' '; };
  if (std::any_of(written.begin(), written.end(), is_control)) return failure(EINVAL, "it holds a control character");
  const size_t colon = written.find(':');
  const std::string scheme = colon == std::string_view::npos ? "" : lowercase(written.substr(0, colon));
  std::string_view rest = written.substr(colon + 1);
  const bool has_slashes = rest.starts_with("//");
  if (scheme == "file" || scheme == "unix") {
    if (has_slashes) rest.remove_prefix(2);
    if (rest.empty()) return failure(EINVAL, "it needs a path");
    if (scheme == "unix" && rest.size() >= sizeof(sockaddr_un::sun_path))
      return failure(EINVAL, "a socket's path is limited to {} bytes", sizeof(sockaddr_un::sun_path) - 1);
    return Target{.kind = scheme == "file" ? Target::Kind::file : Target::Kind::socket, .path = std::string(rest)};
  }
  if (scheme == "https") return failure(EINVAL, "there is no TLS here; probe its port with tcp://");
  if (!has_slashes || (scheme != "tcp" && scheme != "http"))
    return failure(EINVAL, "use tcp://HOST:PORT, http://HOST:PORT/PATH, unix:PATH or file:PATH");
  rest.remove_prefix(2);
  const size_t end = std::min(rest.find_first_of("/?#"), rest.size());
  Target target{.kind = scheme == "tcp" ? Target::Kind::tcp : Target::Kind::http,
                .path = request_path(rest.substr(end))};
  TRY(read_authority(rest.substr(0, end), target));
  if (target.kind == Target::Kind::tcp && target.path != "/") return failure(EINVAL, "tcp:// takes no path");
  return target;
}

}  // namespace

Result<Target> parse_target(std::string_view written) {
  auto target = read_target(trim(written));
  if (!target) return within("invalid target " + quote(written), target.error());
  return target;
}

Result<std::optional<unsigned>> parse_http_status(std::string_view received) {
  constexpr std::string_view magic = "HTTP/";
  for (;;) {
    const Error foreign = failure(EPROTO, "the answer is not HTTP");
    if (!magic.starts_with(received.substr(0, magic.size()))) return foreign;
    const size_t line_end = received.find('\n');
    if (line_end == std::string_view::npos) return std::optional<unsigned>();
    const Strings words = split(received.substr(0, line_end));
    const auto status = words.size() > 1 && words[1].size() == 3 ? parse_unsigned(words[1]) : std::nullopt;
    if (!status || *status < 100) return foreign;
    if (*status >= 200 || *status == 101) return std::optional(static_cast<unsigned>(*status));
    // An interim response ends at its first empty line.
    std::string_view line;
    do {
      line = received.substr(0, received.find('\n'));
      if (line.size() == received.size()) return std::optional<unsigned>();
      received.remove_prefix(line.size() + 1);
    } while (!trim(line).empty());
  }
}

}  // namespace senary::launch
