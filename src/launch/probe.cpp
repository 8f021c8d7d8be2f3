#include "senary/launch/probe.hpp"

#include <arpa/inet.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <cstddef>
#include <cstring>

#include "senary/sys/files.hpp"

namespace senary::launch {
namespace {

constexpr size_t longest_header = 65536;
constexpr size_t largest_hosts_file = size_t{64} << 20U;
/// Servers log an error when a client hangs up on them, so a short answer is read to its end.
constexpr Millis drain_timeout = 100ms;

template <class Address>
Result<Fd> connect_to(int family, int type, const Address& address, size_t size, std::string_view name,
                      Instant deadline) {
  Fd connection(socket(family, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (!connection) return os_error("connect to {}", name);
  // The port that the kernel picks for us may be one that a server is about to bind.
  const int yes = 1;
  setsockopt(connection.get(), SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
  if (connect(connection.get(), reinterpret_cast<const sockaddr*>(&address), static_cast<socklen_t>(size)) == 0)
    return connection;
  int error = errno;
  if (error == EINPROGRESS) {
    error = ETIMEDOUT;
    socklen_t error_size = sizeof error;
    if (wait_for(connection, POLLOUT, deadline) != 0)
      getsockopt(connection.get(), SOL_SOCKET, SO_ERROR, &error, &error_size);
  }
  if (error == 0) return connection;
  errno = error;
  return os_error("connect to {}", name);
}

Result<Fd> connect_tcp(const std::string& host, const Target& target, Instant deadline) {
  sockaddr_in ipv4{};
  ipv4.sin_family = AF_INET;
  ipv4.sin_port = htons(target.port);
  if (inet_pton(AF_INET, host.c_str(), &ipv4.sin_addr) == 1)
    return connect_to(AF_INET, SOCK_STREAM, ipv4, sizeof ipv4, target.authority, deadline);
  sockaddr_in6 ipv6{};
  ipv6.sin6_family = AF_INET6;
  ipv6.sin6_port = htons(target.port);
  inet_pton(AF_INET6, host.c_str(), &ipv6.sin6_addr);
  return connect_to(AF_INET6, SOCK_STREAM, ipv6, sizeof ipv6, target.authority, deadline);
}

/// On a closed port among the ephemeral ones, the kernel may pick that very port for us, and TCP then connects.
Result<Fd> refuse_self_connection(Fd connection, const Target& target) {
  std::array<sockaddr_storage, 2> ends{};
  std::array<socklen_t, 2> sizes{sizeof ends[0], sizeof ends[1]};
  getsockname(connection.get(), reinterpret_cast<sockaddr*>(ends.data()), sizes.data());
  getpeername(connection.get(), reinterpret_cast<sockaddr*>(&ends[1]), &sizes[1]);
  if (std::memcmp(ends.data(), &ends[1], sizes[0]) != 0) return connection;
  // A reset frees the port at once, where a close would hold it for a minute.
  const linger reset{.l_onoff = 1, .l_linger = 0};
  setsockopt(connection.get(), SOL_SOCKET, SO_LINGER, &reset, sizeof reset);
  errno = ECONNREFUSED;
  return os_error("connect to {}", target.authority);
}

/// The first address's error is the one that is reported, since a container often has no IPv6.
Result<Fd> connect_to_any(const Target& target, Instant deadline) {
  Strings addresses = addresses_of(target.host, "");
  if (addresses.empty()) {
    constexpr const char* hosts = "/etc/hosts";
    const auto content = read_file(cwd, hosts, largest_hosts_file);
    if (!content && !is_absent(content)) return content.error();
    addresses = addresses_of(target.host, TRY(clean_text(content ? *content : "", hosts)));
  }
  std::optional<Error> first_error;
  for (auto left = static_cast<int>(addresses.size()); const auto& address : addresses) {
    // An address that does not answer leaves the others their share of the time.
    auto connection = connect_tcp(address, target, now() + (deadline - now()) / left--);
    if (connection) connection = refuse_self_connection(std::move(*connection), target);
    if (connection) return connection;
    if (!first_error) first_error = connection.error();
  }
  return first_error.value_or(failure(ENOENT, "{} is not in /etc/hosts, and a probe does not ask DNS", target.host));
}

Result<> probe_socket(const std::string& path, Instant deadline) {
  sockaddr_un address{};
  address.sun_family = AF_UNIX;
  const size_t size = offsetof(sockaddr_un, sun_path) + path.copy(address.sun_path, sizeof address.sun_path - 1);
  if (path.starts_with('@')) address.sun_path[0] = '\0';
  Result<Fd> connection;
  for (const int type : {SOCK_STREAM, SOCK_DGRAM, SOCK_SEQPACKET}) {
    connection = connect_to(AF_UNIX, type, address, size, path, deadline);
    if (!connection.failed_with(EPROTOTYPE)) break;
  }
  if (connection.failed_with(EAGAIN)) return failure(EAGAIN, "{} is not accepting the connections that wait", path);
  return connection ? Result<>() : connection.error();
}

/// An empty result means that the server has closed the connection.
Result<std::string> receive(FdView connection, const Target& target, Instant deadline) {
  std::array<char, 4096> buffer;
  while (now() < deadline && wait_for(connection, POLLIN, deadline) != 0) {
    const ssize_t count = read_some(connection, buffer);
    if (count >= 0) return std::string(buffer.data(), static_cast<size_t>(count));
    if (errno != EAGAIN) return os_error("read from {}", target.authority);
  }
  return failure(ETIMEDOUT, "timed out waiting for an answer from {}", target.authority);
}

Result<> send_request(FdView connection, const Target& target, Instant deadline) {
  const std::string request =
      text("GET {} HTTP/1.1\r\nHost: {}\r\nUser-Agent: senary-probe\r\nAccept: */*\r\nConnection: close\r\n\r\n",
           target.path, target.authority);
  for (std::string_view rest = request; !rest.empty();) {
    if (now() >= deadline || wait_for(connection, POLLOUT, deadline) == 0)
      return failure(ETIMEDOUT, "timed out writing to {}", target.authority);
    const ssize_t count = send(connection, rest.data(), rest.size(), MSG_NOSIGNAL);
    if (count < 0 && errno != EAGAIN) return os_error("write to {}", target.authority);
    rest.remove_prefix(static_cast<size_t>(std::max<ssize_t>(count, 0)));
  }
  return {};
}

Result<> probe_http(const Target& target, Instant deadline) {
  const Fd connection = TRY(connect_to_any(target, deadline));
  TRY(send_request(connection, target, deadline));
  std::optional<unsigned> status;
  for (std::string received; !status;) {
    if (received.size() > longest_header)
      return failure(EPROTO, "{} has sent {} bytes and no status with a whole header", target.authority,
                     received.size());
    const std::string more = TRY(receive(connection, target, deadline));
    if (more.empty()) return failure(EPROTO, "{} closed the connection before the end of a header", target.authority);
    auto parsed = parse_http_status(received += more);
    if (!parsed) return within(target.authority, parsed.error());
    status = *parsed;
  }
  const Instant drained_by = std::min(deadline, now() + drain_timeout);
  while (!receive(connection, target, drained_by).ignoring_error().empty()) continue;
  if (*status >= 200 && *status < 400) return {};
  return failure(EPROTO, "{} answered with HTTP status {}", target.authority, *status);
}

}  // namespace

Result<> probe(const Target& target, Instant deadline) {
  switch (target.kind) {
    case Target::Kind::http: return probe_http(target, deadline);
    case Target::Kind::socket: return probe_socket(target.path, deadline);
    case Target::Kind::tcp: TRY(connect_to_any(target, deadline)); break;
    case Target::Kind::file: TRY(inspect(cwd, target.path)); break;
  }
  return {};
}

}  // namespace senary::launch
