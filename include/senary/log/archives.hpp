#pragma once

#include "senary/log/script.hpp"
#include "senary/sys/files.hpp"

namespace senary::log {

/// The modes of a log file, which follow the umask. The execute bit says that the file is complete and on disk.
struct FileModes {
  static FileModes from_umask();
  mode_t open;
  mode_t complete;
};

/// `@`, a TAI64N label, then `.s` or `.u`.
bool is_archive_name(std::string_view name);

/// The label for `time`, or the one just after that of the archive `newest` if the clock has not passed it.
std::string next_archive_label(WallTime time, std::string_view newest);

/// Renames a file to a new archive that ends in `suffix`. One that is empty or already archived is only removed.
Result<> archive(FdView dir, const char* name, std::string_view suffix);

/// Removes the oldest archives until the limits hold. One that cannot be removed is skipped, with a warning.
Result<> trim_archives(FdView dir, const Rotation& rotation, std::string_view place);

/// Archives what an interrupted logger, ours or s6's, has left. Afterwards `current` is absent or may be continued.
Result<> recover(FdView dir, const Rotation& rotation, std::string_view place);

}  // namespace senary::log
