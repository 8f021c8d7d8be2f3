#pragma once

#include <sys/types.h>

#include "senary/sys/clock.hpp"

namespace senary {

/// In the directory of a scheduled job. Whoever runs the job holds a write lock on it meanwhile.
inline constexpr const char* job_file = "supervise/job";
/// Its scheduler writes its own pid, a blank and the time of the next run there, in milliseconds since 1970.
inline constexpr const char* next_run_file = "supervise/next-run";

/// The content of `job_file`.
struct JobRecord {
  /// Of the last run that has begun.
  pid_t pid = 0;
  /// Of the last one that has ended: 128 plus the signal if there was one, and how to say that.
  std::optional<int> last_exit = std::nullopt;
  std::string outcome = {};
  std::optional<WallTime> last_success = std::nullopt;
};

std::string pack_job_record(const JobRecord& record);
JobRecord unpack_job_record(std::string_view content);

}  // namespace senary
