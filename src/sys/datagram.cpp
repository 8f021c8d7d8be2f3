#include "senary/sys/datagram.hpp"

#include <sys/socket.h>
#include <sys/un.h>

#include <algorithm>
#include <array>

namespace senary {
namespace {

/// A message header, with room for the most descriptors.
struct Envelope {
  Envelope(char* bytes, size_t size) : data{.iov_base = bytes, .iov_len = size} {
    header.msg_iov = &data;
    header.msg_iovlen = 1;
    header.msg_control = attachments.data();
    header.msg_controllen = sizeof attachments;
  }
  Envelope(const Envelope&) = delete;
  Envelope& operator=(const Envelope&) = delete;

  iovec data;
  alignas(cmsghdr) std::array<char, CMSG_SPACE(Datagram::most_descriptors * sizeof(int))> attachments{};
  msghdr header{};
};

Result<Fd> open_socket(const std::string& address, int (*attach)(int, const sockaddr*, socklen_t), const char* action) {
  sockaddr_un name{};
  if (address.size() >= sizeof name.sun_path) return failure(ENAMETOOLONG, "{} is too long for a socket", address);
  name.sun_family = AF_UNIX;
  const size_t length = offsetof(sockaddr_un, sun_path) + address.copy(name.sun_path, address.size());
  if (address.starts_with('@')) name.sun_path[0] = '\0';
  Fd made(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (made && attach(made.get(), reinterpret_cast<const sockaddr*>(&name), static_cast<socklen_t>(length)) == 0)
    return made;
  return os_error("{} {}", action, address);
}

}  // namespace

Result<Fd> bind_datagram_socket(const std::string& address) { return open_socket(address, bind, "bind the socket"); }

Result<Fd> connect_datagram_socket(const std::string& address) { return open_socket(address, connect, "connect to"); }

Result<> send_datagram(FdView socket, std::string_view bytes, std::span<const int> descriptors, const char* peer) {
  if (bytes.size() > Datagram::largest || descriptors.size() > Datagram::most_descriptors)
    return failure(E2BIG, "a message to {} is larger than the limit of {} bytes", peer, Datagram::largest);
  Envelope envelope(const_cast<char*>(bytes.data()), bytes.size());
  const auto size = static_cast<socklen_t>(descriptors.size_bytes());
  cmsghdr* rights = CMSG_FIRSTHDR(&envelope.header);
  rights->cmsg_level = SOL_SOCKET;
  rights->cmsg_type = SCM_RIGHTS;
  rights->cmsg_len = CMSG_LEN(size);
  std::copy_n(reinterpret_cast<const unsigned char*>(descriptors.data()), size, CMSG_DATA(rights));
  envelope.header.msg_controllen = size == 0 ? 0 : CMSG_SPACE(size);
  if (sendmsg(socket, &envelope.header, MSG_DONTWAIT | MSG_NOSIGNAL) < 0) return os_error("write to {}", peer);
  return {};
}

Result<Datagram> receive_datagram(FdView socket, const char* peer) {
  Datagram datagram{.bytes = std::string(Datagram::largest, '\0'), .descriptors = {}};
  Envelope envelope(datagram.bytes.data(), datagram.bytes.size());
  const ssize_t size = recvmsg(socket, &envelope.header, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
  if (size < 0 && is_transient(errno)) return os_error("read from {}", peer);
  if (size <= 0) return failure(EPIPE, "{} has ended", peer);
  datagram.bytes.resize(static_cast<size_t>(size));
  if (const cmsghdr* rights = CMSG_FIRSTHDR(&envelope.header)) {
    std::vector<int> numbers((rights->cmsg_len - CMSG_LEN(0)) / sizeof(int));
    std::copy_n(CMSG_DATA(rights), numbers.size() * sizeof(int), reinterpret_cast<unsigned char*>(numbers.data()));
    for (const int number : numbers) datagram.descriptors.emplace_back(number);
  }
  return datagram;
}

}  // namespace senary
