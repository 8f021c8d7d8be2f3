#pragma once

#include <functional>

#include "senary/sys/files.hpp"
#include "senary/sys/strings.hpp"

namespace senary {

/// The files of a log directory at one moment.
struct LogFiles {
  /// Nothing if it keeps being rotated meanwhile, unless `insists`.
  static Result<std::optional<LogFiles>> list(FdView dir, bool insists);

  size_t size() const { return archives.size() + recent.size(); }
  /// Counted from the newest. ENOENT if it has been pruned since, and EILSEQ if it is compressed.
  Result<Fd> open(FdView dir, size_t age) const;
  Result<FileInfo> inspect(FdView dir, size_t age) const;

  /// Both begin with the newest. The files whose names are going to change are held open.
  std::vector<Fd> recent;
  Strings archives;
};

/// Where the lines of a tail end, and why they begin late; empty if they do not.
struct TailBounds {
  Fd file;
  off_t offset = 0;
  std::string left_out;
};

/// The last `count` lines of an s6-log directory, across rotations, and no more than their last `most` bytes.
/// A directory that is absent has none. A compressed archive is where they begin at the earliest.
Result<std::string> read_log_tail(FdView base, Path log_dir, size_t count, size_t most = SIZE_MAX);
/// The same for files that have been listed.
Result<std::string> read_log_tail(FdView dir, const LogFiles& files, size_t count, size_t most, TailBounds& bounds);

}  // namespace senary
