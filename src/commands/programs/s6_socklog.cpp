#include <arpa/inet.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "senary/commands/catalog.hpp"
#include "senary/commands/id_options.hpp"
#include "senary/log/syslog_line.hpp"
#include "senary/sys/datagram.hpp"
#include "senary/sys/files.hpp"

namespace senary::commands {
namespace {

constexpr auto options = std::to_array<Option>({
    {'x', "socket", "PATH", "Listen on this Unix socket (default /dev/log)"},
    {'i', "address", "IP[_PORT]", "Listen on UDP instead (default port 514), and start each line with its sender"},
    {'d', "notify", "FD", "Write a newline to this descriptor when ready"},
    {'r', "raw", nullptr, "Leave <CODE> as it is"},
    {'l', "length", "BYTES", "Cut messages that are longer, from 76 to 1048576 (default 1024)"},
    {'t', "timeout", "MS", "After SIGTERM, exit 99 if the rest cannot be written in this time (default: no limit)"},
    id_options[0],
    id_options[1],
    id_options[2],
    id_options[3],
});

constexpr unsigned shortest_limit = 76;
constexpr unsigned longest_limit = 1U << 20U;
constexpr uint16_t syslog_port = 514;
/// After SIGTERM, what has been sent is still read. This ends that while a sender keeps on.
constexpr int most_after_stop = 4096;

union Address {
  sockaddr any;
  sockaddr_in v4;
  sockaddr_in6 v6;
};

std::optional<Address> ip_address(const std::string& ip, uint16_t port) {
  Address address{.v6 = {}};
  if (in_addr v4{}; inet_pton(AF_INET, ip.c_str(), &v4) == 1) {
    address.v4 = {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = v4, .sin_zero = {}};
    return address;
  }
  address.v6.sin6_family = AF_INET6;
  address.v6.sin6_port = htons(port);
  return inet_pton(AF_INET6, ip.c_str(), &address.v6.sin6_addr) == 1 ? std::optional(address) : std::nullopt;
}

Result<Fd> listen_on_udp(const std::string& given) {
  auto address = ip_address(given, syslog_port);
  if (const size_t separator = given.find_last_of("_:"); !address && separator != std::string::npos) {
    if (const auto port = parse_unsigned(given.substr(separator + 1), UINT16_MAX))
      address = ip_address(given.substr(0, separator), static_cast<uint16_t>(*port));
  }
  if (!address) return usage_error("invalid address {}: expected IP, IP:PORT or IP_PORT", quote(given));
  Fd made(socket(address->any.sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  if (!made || bind(made.get(), &address->any, sizeof *address) != 0) return os_error("listen on {}", given);
  return made;
}

/// Everyone may write to it. It takes the place of an earlier socket or of a link, but of no other file.
Result<Fd> listen_on_path(const std::string& path) {
  const mode_t type = inspect(cwd, path, Links::refuse).ignoring_error().st_mode;
  if (S_ISSOCK(type) || S_ISLNK(type)) TRY(remove_file(cwd, path));
  umask(0);
  Fd made = TRY(bind_datagram_socket(path));
  if (fcntl(made.get(), F_SETFL, 0) != 0) return os_error("set up {}", path);
  return made;
}

std::string sender_of(const Address& from) {
  const bool is_v4 = from.any.sa_family == AF_INET;
  std::array<char, INET6_ADDRSTRLEN> ip{};
  inet_ntop(from.any.sa_family, is_v4 ? static_cast<const void*>(&from.v4.sin_addr) : &from.v6.sin6_addr, ip.data(),
            ip.size());
  return text("{}_{}: ", ip.data(), ntohs(is_v4 ? from.v4.sin_port : from.v6.sin6_port));
}

/// What the signal handlers share with the loop, whose reads and writes block.
struct {
  int socket = -1;
  itimerval time_limit{};
  volatile std::sig_atomic_t is_requested = 0;
} stop;

void on_term(int /*signal*/) {
  if (stop.is_requested != 0) return;
  stop.is_requested = 1;
  const int saved = errno;
  fcntl(stop.socket, F_SETFL, O_NONBLOCK);
  setitimer(ITIMER_REAL, &stop.time_limit, nullptr);
  errno = saved;
}

void stop_on_term(FdView socket, Millis time_limit) {
  stop.socket = socket;
  stop.time_limit.it_value = {.tv_sec = static_cast<time_t>(time_limit.count() / 1000),
                              .tv_usec = static_cast<suseconds_t>(time_limit.count() % 1000 * 1000)};
  std::signal(SIGALRM, [](int) { _exit(99); });
  std::signal(SIGTERM, on_term);
  std::signal(SIGPIPE, SIG_IGN);
}

Result<int> run(const Invocation& call) {
  const unsigned longest = std::clamp(TRY(call.number("length", 1024)), shortest_limit, longest_limit);
  const log::SyslogFormat format{.raw = call.has("raw"), .longest = longest};
  const Millis time_limit = TRY(call.duration("timeout", 0ms));
  Fd notification(TRY(call.descriptor("notify")));
  const RequestedIds ids = TRY(requested_ids(call, Environment::current()));
  TRY(fill_standard_descriptors());
  const bool is_udp = call.last_of("xi", 'x') == 'i';
  const Fd socket = TRY(is_udp ? listen_on_udp(call.value("address").value_or(""))
                               : listen_on_path(call.value("socket").value_or("/dev/log")));
  TRY(assume(ids));
  stop_on_term(socket, time_limit);
  if (notification) best_effort(write_all(notification, "\n", "the notification descriptor"));
  notification.reset();

  std::string buffer(format.longest + 1, '\0');
  for (int late = 0; late < most_after_stop; late += stop.is_requested) {
    Address from{.v6 = {}};
    socklen_t length = sizeof from;
    const ssize_t size = recvfrom(socket.get(), buffer.data(), buffer.size(), 0, &from.any, &length);
    if (size < 0 && errno == EAGAIN) break;
    if (size < 0 && errno == EINTR) continue;
    if (size < 0) return os_error("read from the socket");
    const std::string line = log::syslog_line({buffer.data(), static_cast<size_t>(size)}, format);
    if (!line.empty()) TRY(print(is_udp ? sender_of(from) + line : line));
  }
  return 0;
}

}  // namespace

constinit const Command s6_socklog{
    .name = "s6-socklog",
    .summary = "Receive syslog messages and print them, one on a line",
    .options = options,
    .details =
        "<CODE> at the start of a message becomes FACILITY.PRIORITY and a colon. A newline or NUL within one becomes\n"
        "a tilde, and one that is cut ends in three dots. The ids change once the socket is bound.\n"
        "On SIGTERM it prints what has been sent, and exits 0.",
    .run = run,
};

}  // namespace senary::commands
