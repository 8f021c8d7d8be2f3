#include "senary/boot/notify.hpp"

#include <poll.h>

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
  if (address[0] != '/' && address[0] != '@')
    return failure(EINVAL, "NOTIFY_SOCKET is {}, not a path or an @name", quote(address));
  const Fd sender = TRY(connect_datagram_socket(address));
  wait_for(sender, POLLOUT, now() + send_timeout);
  return send_datagram(sender, "READY=1", {}, "NOTIFY_SOCKET");
}

}  // namespace senary::boot
