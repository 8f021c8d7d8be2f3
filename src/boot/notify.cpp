#include "senary/boot/notify.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "senary/sys/datagram.hpp"
#include "senary/sys/strings.hpp"

namespace senary::boot {
namespace {

/// A manager that is busy may have let its queue fill up.
constexpr Millis send_timeout = 2s;

}  // namespace

Result<> notify_ready(const std::string& address) {
  if (address.empty())
    return failure(ENOENT, "the container has no NOTIFY_SOCKET; podman passes one on with --sdnotify=container");
  sockaddr_un peer{};
  if ((address[0] != '/' && address[0] != '@') || address.size() >= sizeof peer.sun_path)
    return failure(EINVAL, "NOTIFY_SOCKET is {}, not a path or an @name of under {} bytes", quote(address),
                   sizeof peer.sun_path);
  peer.sun_family = AF_UNIX;
  const auto size =
      static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + address.copy(peer.sun_path, address.size()));
  if (address[0] == '@') peer.sun_path[0] = '\0';
  const Fd sender(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  if (!sender || connect(sender.get(), reinterpret_cast<const sockaddr*>(&peer), size) != 0)
    return os_error("connect to NOTIFY_SOCKET {}", address);
  wait_for(sender, POLLOUT, now() + send_timeout);
  return send_datagram(sender, "READY=1", {}, "NOTIFY_SOCKET");
}

}  // namespace senary::boot
