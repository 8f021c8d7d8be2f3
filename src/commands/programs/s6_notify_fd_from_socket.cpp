#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstddef>

#include "senary/commands/catalog.hpp"
#include "senary/commands/helper_process.hpp"
#include "senary/launch/notify_socket.hpp"
#include "senary/sys/datagram.hpp"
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

Result<int> relay(FdView listener, int notification, pid_t service, Instant deadline) {
  block_signals({SIGPIPE});
  for (bool ready = false; !ready;) {
    if (now() >= deadline) return fail(99, failure(ETIMEDOUT, "timed out waiting for READY=1"));
    // The notification pipe shows an error once the supervisor has stopped reading it.
    std::array<pollfd, 2> watched{{{listener, POLLIN, 0}, {notification, 0, 0}}};
    poll(watched.data(), watched.size(), poll_timeout(std::min(deadline, now() + liveness_interval)));
    ready = launch::receive_readiness(listener);
    if (watched[1].revents != 0 || (watched[0].revents == 0 && !ready && is_gone(service))) return 0;
  }
  const auto notified = write_all(notification, "\n", "to the notification descriptor");
  if (!notified.failed_with(EPIPE)) TRY(notified);
  close(notification);
  const Instant end = now() + afterword;
  while (now() < end && wait_for(listener, POLLIN, end) != 0) launch::receive_readiness(listener);
  return 0;
}

Result<int> run(const Invocation& call) {
  const Instant deadline = deadline_after(TRY(call.duration("timeout", 0ms)));
  const int notification = TRY(notification_descriptor(call));
  Parentage parentage = Parentage::orphan;
  for (const auto& given : call.options) {
    if (given.option->value == nullptr) parentage = given.option->letter == 'f' ? Parentage::child : Parentage::orphan;
  }
  // An abstract socket needs no writable directory, and stays in reach after a chroot or a change of user.
  const std::string name = "@senary-notify-" + random_suffix(16);
  const Fd listener = TRY(bind_datagram_socket(name));
  const pid_t service = getpid();
  if (TRY(fork_helper(parentage))) return relay(listener, notification, service, deadline);
  close(notification);
  Environment environment = Environment::current();
  environment.set("NOTIFY_SOCKET", name);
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
