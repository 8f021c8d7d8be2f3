#pragma once

#include "senary/sys/lock.hpp"

namespace senary {

/// The locked `lock` and the open `control` of supervise/ or .s6-svscan/. What exists keeps its owner and mode.
class ControlPoint {
 public:
  ControlPoint() = default;
  ControlPoint(const ControlPoint&) = delete;
  ControlPoint& operator=(const ControlPoint&) = delete;
  ~ControlPoint() { close(); }

  /// EBUSY if another process supervises the directory. Keeps a lock that it already holds.
  Result<> lock(FdView dir, mode_t mode);
  /// Makes the FIFO if it is missing, and opens it.
  Result<> listen(FdView dir);
  void close();

  int fifo() const { return fifo_.get(); }
  /// Whether `path` still leads to the FIFO.
  bool is_at(FdView dir, Path path) const;
  /// Reads a bounded number of letters, without waiting.
  std::string take(size_t most);

 private:
  HeldLock lock_;
  Fd fifo_;
  FileId fifo_id_;
};

/// Opens a regular file for writing, following no symbolic or hard link. A new one gets exactly `mode`.
Result<Fd> open_own_file(FdView dir, const char* name, int flags, mode_t mode);

}  // namespace senary
