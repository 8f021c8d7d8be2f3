#include "senary/launch/notify_socket.hpp"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>

#include "senary/sys/child.hpp"
#include "senary/sys/datagram.hpp"
#include "senary/sys/processes.hpp"
#include "senary/sys/signals.hpp"

namespace senary::launch {
namespace {

constexpr size_t longest_address = sizeof(sockaddr_un::sun_path) - 1;
constexpr Millis slowest_look = 100ms;

bool has_company() {
  const auto members = live_members(getpgrp());
  return members ? members->size() > 1 : is_transient(members.error().code);
}

/// The supervisor sends us the down signal once the leader has died, which is the time to start looking at the group.
[[noreturn]] void be_listener(FdView socket, Fd notification, pid_t leader) {
  prctl(PR_SET_NAME, "senary-notify", 0, 0, 0);
  close_private_descriptors(std::array{int{socket}, notification.get()});
  const SignalQueue signals = SignalQueue::open({}).ignoring_error();
  const Fd leader_end = open_process(leader).ignoring_error();
  std::optional<Instant> orphaned_at;
  for (Instant next_look = never;;) {
    const int wake = orphaned_at ? -1 : leader_end.get();
    std::array<pollfd, 3> watched{{{socket, POLLIN, 0}, {signals.fd(), POLLIN, 0}, {wake, POLLIN, 0}}};
    poll(watched.data(), watched.size(), poll_timeout(next_look));
    if (receive_readiness(socket) && notification)
      best_effort(write_all(std::exchange(notification, {}), "\n", "the notification"));
    if (!orphaned_at && (take_signal({}, now()) != 0 || watched[2].revents != 0)) {
      const auto process = inspect_process(leader);
      if (!process || process->inert) next_look = *(orphaned_at = now());
    }
    if (now() < next_look) continue;
    if (!has_company()) _exit(0);
    while (take_signal({}, now()) != 0) continue;
    next_look = now() + std::clamp<Duration>((now() - *orphaned_at) / 4, 1ms, slowest_look);
  }
}

}  // namespace

bool receive_readiness(FdView socket) {
  std::array<char, 16384> message;
  const ssize_t size = read_some(socket, message);
  const Strings lines = split({message.data(), static_cast<size_t>(std::max<ssize_t>(size, 0))}, "\n");
  return std::find(lines.begin(), lines.end(), "READY=1") != lines.end();
}

Result<NotifySocket> NotifySocket::open(const std::optional<Identity>& user) {
  std::string path = TRY(real_path(".")) + "/notify";
  if (path.size() > longest_address) path = run_path(text("s6/notify-{}", TRY(inspect(cwd, ".")).st_ino));
  TRY(remove_file(cwd, path));
  const mode_t mask = umask(user ? 0177 : 0111);
  auto bound = bind_datagram_socket(path);
  umask(mask);
  Fd listener = TRY(bound);
  if (user && lchown(path.c_str(), user->uid, user->gid) != 0) return os_error("give {} to {}", path, user->label());
  return NotifySocket{.socket = std::move(listener), .path = std::move(path)};
}

Result<> NotifySocket::listen(Fd notification) const {
  const pid_t leader = getpid();
  // The listener must not die of the down signal even before it has begun.
  block_all_signals();
  const auto is_listener = fork_helper(Parentage::orphan);
  if (is_listener && *is_listener) be_listener(socket, std::move(notification), leader);
  unblock_all_signals();
  return is_listener ? Result<>() : is_listener.error();
}

}  // namespace senary::launch
