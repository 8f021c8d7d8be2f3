#pragma once

#include <sys/types.h>

#include <vector>

#include "senary/protocol/tai64n.hpp"
#include "senary/sys/result.hpp"

namespace senary {

/// The content of supervise/status. The defaults are those of a service that is down with nothing left to do.
struct Status {
  WallTime changed_at;
  WallTime ready_at;
  /// Of `run`, or of `finish` while `finishing`. It is also the process group.
  pid_t pid = 0;
  /// How `run` last ended.
  int wait_status = 0;
  bool paused = false;
  bool finishing = false;
  bool want_up = false;
  /// While up: it has notified. While down: `finish` is over.
  bool ready = true;

  bool up() const { return pid != 0 && !finishing; }
  bool not_started_yet() const { return pid == 0 && !finishing && paused; }
  bool operator==(const Status&) const = default;
};

/// The 43-byte record that clients of every s6 release read correctly.
std::string pack_status(const Status& status);
/// Reads a record of 35 or 43 bytes.
Result<Status> unpack_status(std::string_view record);

/// Whether a record is senary's, with its wait status and flags in both places.
bool is_combined_status(std::string_view record);

/// An entry of supervise/death_tally.
struct Death {
  WallTime at;
  /// 128 plus the signal, if there was one.
  int exit_code = 0;
  int signal = 0;
};

inline constexpr size_t packed_death_size = 14;
inline constexpr size_t most_deaths = 4096;

std::string pack_death(WallTime at, int wait_status);
/// Oldest first. An incomplete last entry is ignored.
std::vector<Death> unpack_deaths(std::string_view tally);

}  // namespace senary
