#pragma once

#include <map>

#include "senary/sys/event_loop.hpp"

namespace senary::log {

/// The last lines of each service, in a directory of its name as `current` and `previous`. They have no holes.
///
/// At least 32 KiB are kept, or 4 KiB while the file system is short of room. Of a flood only the end is written. What
/// is passed over counts as a file that has been rotated away, so that a follower knows.
class KeptLines {
 public:
  KeptLines(EventLoop& loop, const std::string& dir);
  KeptLines(const KeptLines&) = delete;
  KeptLines& operator=(const KeptLines&) = delete;
  ~KeptLines() { flush(); }

  /// Makes the directory, so that it can be followed from its first line.
  void open(const std::string& label);
  /// `lines` end in a newline.
  void add(const std::string& label, std::string_view lines);
  void flush();

 private:
  struct Unwritten {
    std::string lines;
    bool follows_gap = false;
  };

  Result<> write(const std::string& label, Unwritten unwritten) const;

  Fd dir_;
  std::map<std::string, Unwritten> unwritten_;
  /// How many more writes may be made at once before `timer_` fires.
  int writes_left_ = 0;
  Timer timer_;
};

}  // namespace senary::log
