#pragma once

#include "senary/account/identity.hpp"

/// The receiving end of systemd's notification protocol.
namespace senary::launch {

/// Takes one message without waiting, and returns whether a line of it is READY=1.
bool receive_readiness(FdView socket);

/// A socket in the service directory that is our working directory. Some clients take every address for a path.
struct NotifySocket {
  /// It is the user's alone. Without one it is everybody's, since the program may drop root by itself.
  static Result<NotifySocket> open(const std::optional<Identity>& user);

  /// Leaves a process behind in our group, which passes READY=1 on to `notification`. It goes on reading until it is
  /// the last of the group, since a program whose later messages fail may log that or give up.
  Result<> listen(Fd notification) const;

  Fd socket;
  std::string path;
};

}  // namespace senary::launch
