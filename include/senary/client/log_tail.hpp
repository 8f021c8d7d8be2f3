#pragma once

#include <functional>

#include "senary/sys/fd.hpp"

namespace senary {

/// A place in one file of a log directory.
struct LogPosition {
  Fd file;
  off_t offset = 0;
};

/// The last `count` lines of an s6-log directory, across rotations, and no more than their last `most` bytes.
/// A directory that is absent has none. `end` is set to where they end.
Result<std::string> read_log_tail(FdView base, Path log_dir, size_t count, size_t most = SIZE_MAX,
                                  LogPosition* end = nullptr);

using LogSink = std::function<Result<>(std::string_view bytes)>;

/// Passes on what is written after `position`, across rotations, until that fails.
Result<> follow_log(const std::string& dir, LogPosition position, const LogSink& sink);

}  // namespace senary
