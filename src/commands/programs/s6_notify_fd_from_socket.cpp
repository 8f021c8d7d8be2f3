#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstddef>

#include "senary/commands/catalog.hpp"
#include "senary/commands/helper_process.hpp"
#include "senary/sys/files.hpp"
#include "senary/sys/signals.hpp"

namespace senary::commands {
namespace {

constexpr auto options = std::to_array<Option>({
    {'3', "notification-fd", "FD", "Notify on FD (default: what ./notification-fd says)"},
    {'t', "timeout", "MS", "Stop listening after this long (default 0: never)"},
    {'f', "no-doublefork", nullptr, "Listen in a child of PROGRAM, which must then reap it"},
    {0, "doublefork", nullptr, "Listen in a grandchild (the default)"},
});

/// `systemd-notify --ready` sends a second message, and fails if nobody takes it.
constexpr Millis afterword = 250ms;

/// An abstract socket needs no writable directory, and stays in reach after a chroot or a change of user.
Result<Fd> bind_abstract_socket(const std::string& name) {
  Fd listener(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (!listener) return os_error("make a socket");
  sockaddr_un address{};
  address.sun_family = AF_UNIX;
  const size_t length = offsetof(sockaddr_un, sun_path) + 1 + name.copy(address.sun_path + 1, name.size());
  if (bind(listener.get(), reinterpret_cast<const sockaddr*>(&address), static_cast<socklen_t>(length)) != 0) {
    return os_error("bind the socket @{}", name);
  }
  return listener;
}

/// Takes one message, and returns whether a line of it is READY=1.
bool receive_readiness(FdView listener) {
  std::array<char, 16384> message;
  const ssize_t size = read_some(listener, message);
  const Strings lines = split({message.data(), static_cast<size_t>(std::max<ssize_t>(size, 0))}, "\n");
  return std::find(lines.begin(), lines.end(), "READY=1") != lines.end();
}

Result<int> relay(FdView listener, int notification, pid_t service, Instant deadline) {
  block_signals({SIGPIPE});
  for (bool ready = false; !ready;) {
    if (now() >= deadline) return fail(99, failure(ETIMEDOUT, "timed out waiting for READY=1"));
    // The notification pipe shows an error once the supervisor has stopped reading it.
    std::array<pollfd, 2> watched{{{listener, POLLIN, 0}, {notification, 0, 0}}};
    poll(watched.data(), watched.size(), poll_timeout(std::min(deadline, now() + liveness_interval)));
    ready = receive_readiness(listener);
    if (watched[1].revents != 0 || (watched[0].revents == 0 && !ready && is_gone(service))) return 0;
  }
  const auto notified = write_all(notification, "\n", "to the notification descriptor");
  if (!notified.failed_with(EPIPE)) TRY(notified);
  close(notification);
  const Instant end = now() + afterword;
  while (now() < end && wait_for(listener, POLLIN, end) != 0) receive_readiness(listener);
  return 0;
}

Result<int> run(const Invocation& call) {
  const Instant deadline = deadline_after(TRY(call.duration("timeout", 0ms)));
  const int notification = TRY(notification_descriptor(call));
  Parentage parentage = Parentage::orphan;
  for (const auto& given : call.options) {
    if (given.option->value == nullptr) parentage = given.option->letter == 'f' ? Parentage::child : Parentage::orphan;
  }
  const std::string name = "senary-notify-" + random_suffix(16);
  const Fd listener = TRY(bind_abstract_socket(name));
  const pid_t service = getpid();
  if (TRY(fork_helper(parentage))) return relay(listener, notification, service, deadline);
  close(notification);
  Environment environment = Environment::current();
  environment.set("NOTIFY_SOCKET", '@' + name);
  return chain_load(call.operands, &environment);
}

}  // namespace

constinit const Command s6_notify_fd_from_socket{
    .name = "s6-notify-fd-from-socket",
    .summary = "Run a service's program, and announce it as ready when it says so through sd_notify",
    .operands = "PROGRAM [ARGUMENT]...",
    .least_operands = 1,
    .most_operands = unlimited,
    .completes = Completes::programs,
    .options = options,
    .details =
        "Use it in a run script, in the service directory. PROGRAM gets NOTIFY_SOCKET. Only READY=1 has an\n"
        "effect, and the socket is closed soon after it.",
    .run = run,
};

}  // namespace senary::commands
