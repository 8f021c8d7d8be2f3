#pragma once

#include <optional>

#include "senary/sys/files.hpp"

namespace senary {

/// A write lock that says who is in charge of a directory. It is a POSIX lock, which every kernel has and which s6
/// uses too. Such a lock does not exclude its own process, and closing any descriptor of the file drops it. So while
/// it is held, `open_regular` refuses the file with EBUSY, and the process must not open the file in another way.
class HeldLock {
 public:
  HeldLock() = default;
  HeldLock(HeldLock&&) noexcept = default;
  HeldLock& operator=(HeldLock&& other) noexcept;
  ~HeldLock() { release(); }

  /// `file` is open for writing. EBUSY if someone else holds a lock on it.
  static Result<HeldLock> take(Fd file, std::string_view name);
  void release();
  bool is_on(FileId file) const { return file_ && file == id_; }

  /// If this process holds a lock on the file, closes `opened`, takes the lock again and returns true.
  static bool close_if_held(Fd& opened, FileId file);

 private:
  Fd file_;
  FileId id_;
};

/// Whether someone holds a write lock. Before Linux 3.15 and under gVisor, a process does not see its own.
Result<bool> is_locked(FdView fd);

/// A POSIX lock on one byte, taken without waiting. EBUSY if another process holds it.
Result<> lock_byte(FdView fd, off_t byte, std::string_view name);
void unlock_byte(FdView fd, off_t byte);
/// Whether another process holds one.
Result<bool> is_byte_locked(FdView fd, off_t byte);

/// The pid that holds a lock of `lock_for_process`; 0 if it lives in another PID namespace.
std::optional<pid_t> lock_holder(FdView fd);

enum class LockKind { shared, exclusive };

/// Takes a POSIX lock, which survives exec and is not inherited by children. EBUSY at the deadline.
/// gVisor drops such a lock at an exec. There a descriptor that stays open also gets an flock, which children share.
Result<> lock_for_process(FdView fd, LockKind kind, Instant deadline, std::string_view name);

/// Whether this is gVisor, whose locks no other container sees. It is known by name, since no call shows that.
bool is_under_gvisor();

/// Takes an flock, the one kind of lock that a directory can bear. EBUSY at the deadline.
Result<> lock_directory(FdView dir, Instant deadline, std::string_view name, LockKind kind = LockKind::exclusive);

}  // namespace senary
