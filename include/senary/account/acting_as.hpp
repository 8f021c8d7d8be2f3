#pragma once

#include "senary/account/identity.hpp"

namespace senary {

/// While it lives, root's file operations have another user's rights, and what they create is that user's.
/// The user gains nothing over this process. Guards do not nest.
/// Under gVisor it changes the effective ids, so meanwhile start no program, and ask `own_uid` in place of geteuid.
class ActingAs {
 public:
  /// A guard that changes nothing.
  ActingAs() = default;
  /// Changes nothing if the caller already is that user.
  static Result<ActingAs> user(const Identity& identity);

  ActingAs(ActingAs&& other) noexcept;
  ActingAs& operator=(ActingAs&&) = delete;
  ~ActingAs();

 private:
  bool active_ = false;
  bool was_dumpable_ = false;
  std::vector<gid_t> own_groups_;
};

/// kill(2), also for a root that has SETUID but not KILL. A negative pid is a process group.
Result<> send_signal(pid_t pid, int signal);

/// kill(2) with no rights but those of `uid`: for a pid that came from a file which that user can write.
Result<> send_signal_as(uid_t uid, pid_t pid, int signal);

}  // namespace senary
