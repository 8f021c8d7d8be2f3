#pragma once

#include "senary/sys/fd.hpp"

namespace senary {

/// The last `count` lines of an s6-log directory, across rotations, and no more than their last `most` bytes.
/// A directory that is absent has none.
Result<std::string> read_log_tail(FdView base, Path log_dir, size_t count, size_t most = SIZE_MAX);

}  // namespace senary
