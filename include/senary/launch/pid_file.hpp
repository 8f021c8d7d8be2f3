#pragma once

#include <sys/types.h>

#include "senary/sys/clock.hpp"
#include "senary/sys/result.hpp"

namespace senary::launch {

/// Many daemons write their pid file only after the first process has exited.
inline constexpr Millis pid_file_patience = 5s;

/// The pid file of a daemon that this process is about to start. The file may be stale, or written by a user, so only a
/// process that descends from this one is believed.
class PidFile {
 public:
  /// Makes this process a subreaper, so that a daemon stays its descendant.
  explicit PidFile(std::string path);

  const std::string& path() const { return path_; }
  /// False under older versions of qemu-user, where any process that is younger than this one is believed.
  bool adopts_orphans() const { return adopts_orphans_; }

  Result<pid_t> read() const;
  /// A child that has ended counts until it is reaped.
  bool is_ours(pid_t pid) const;
  /// The process that the file names, if that is ours. ESRCH if it names another. `program` is for the messages.
  Result<pid_t> daemon(std::string_view program) const;

  /// Removes the file unless the process that it names may have written it. After a hard stop of the container, its
  /// number is that of some other process, and many daemons would refuse to start.
  Result<> remove_if_stale() const;

 private:
  std::string path_;
  bool adopts_orphans_;
};

}  // namespace senary::launch
