#include "senary/sys/datagram.hpp"

#include <sys/socket.h>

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

}  // namespace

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
