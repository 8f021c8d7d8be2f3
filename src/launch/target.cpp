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

bool is_host_name(const std::string& written) {
  return lowercase(written).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_.") == std::string::npos &&
         written.find_first_not_of("0123456789.") != std::string::npos;
}

Result<> read_authority(std::string_view authority, Target& target) {
  target.authority = authority;
  const bool is_bracketed = authority.starts_with('[') && authority.find(']') != std::string_view::npos;
  const size_t end = is_bracketed ? authority.find(']') + 1 : std::min(authority.rfind(':'), authority.size());
  const std::string host(is_bracketed ? authority.substr(1, end - 2) : authority.substr(0, end));
  if (!is_address(is_bracketed ? AF_INET6 : AF_INET, host) && (is_bracketed || !is_host_name(host)))
    return failure(EINVAL, "the host must be a name or a numeric address, such as 127.0.0.1 or [::1]");
  target.host = lowercase(host);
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

Strings addresses_of(const std::string& host, std::string_view hosts_file) {
  if (is_address(AF_INET, host) || is_address(AF_INET6, host)) return {host};
  if (host == "localhost") return {"127.0.0.1", "::1"};
  const std::string name = host.substr(0, host.find_last_not_of('.') + 1);
  Strings addresses;
  for (const auto& line : split(hosts_file, "\n")) {
    const Strings words = split(lowercase(line.substr(0, line.find('#'))));
    if (words.empty() || (!is_address(AF_INET, words[0]) && !is_address(AF_INET6, words[0]))) continue;
    if (std::find(words.begin() + 1, words.end(), name) != words.end()) addresses.push_back(words[0]);
  }
  return addresses;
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
    // A header ends at its first empty line.
    std::string_view line;
    do {
      line = received.substr(0, received.find('\n'));
      if (line.size() == received.size()) return std::optional<unsigned>();
      received.remove_prefix(line.size() + 1);
    } while (!trim(line).empty());
    if (*status >= 200 || *status == 101) return std::optional(static_cast<unsigned>(*status));
  }
}

}  // namespace senary::launch
