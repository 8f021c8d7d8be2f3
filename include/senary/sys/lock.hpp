#pragma once

#include <optional>

#include "senary/sys/fd.hpp"

namespace senary {

/// Takes a write lock that belongs to the open file, so no other close drops it. EBUSY if someone holds one.
Result<> try_lock(FdView fd, std::string_view name);

/// Releases that lock, also for any child that still shares the descriptor.
void unlock(FdView fd);

/// Whether another open file holds a lock.
Result<bool> is_locked(FdView fd);

/// The pid that holds a lock of `lock_for_process`; 0 if it lives in another PID namespace.
std::optional<pid_t> lock_holder(FdView fd);

enum class LockKind { shared, exclusive };

/// Takes a POSIX lock, which survives exec and is not inherited by children. EBUSY at the deadline.
Result<> lock_for_process(FdView fd, LockKind kind, Instant deadline, std::string_view name);

/// Takes an exclusive flock, the one kind of lock that a directory can bear. EBUSY at the deadline.
Result<> lock_directory(FdView dir, Instant deadline, std::string_view name);

}  // namespace senary
