#pragma once

#include <span>
#include <vector>

#include "senary/sys/fd.hpp"

namespace senary {

/// One message on a Unix socket, with the descriptors that came with it.
struct Datagram {
  static constexpr size_t largest = 65536;
  static constexpr size_t most_descriptors = 16;

  std::string bytes;
  /// It is cut short if the receiver has run out of descriptors.
  std::vector<Fd> descriptors;
};

/// A datagram socket that does not block. `address` is a path, or `@` and an abstract name.
Result<Fd> bind_datagram_socket(const std::string& address);
Result<Fd> connect_datagram_socket(const std::string& address);

/// Does not wait. `bytes` must not be empty. `peer` names the other side in errors.
Result<> send_datagram(FdView socket, std::string_view bytes, std::span<const int> descriptors, const char* peer);

/// Does not wait: it gives a transient error if there is no message, and EPIPE if the other side has gone.
Result<Datagram> receive_datagram(FdView socket, const char* peer);

}  // namespace senary
