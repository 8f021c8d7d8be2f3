#include "senary/sys/lock.hpp"

#include <sys/file.h>

#include <algorithm>

#include "senary/sys/alarm.hpp"

namespace senary {
namespace {

using LockRange = struct flock;

LockRange whole_file(int type) {
  LockRange range{};
  range.l_type = static_cast<short>(type);
  range.l_whence = SEEK_SET;
  return range;
}

Error refusal(std::string_view name) {
  if (errno != EAGAIN && errno != EACCES && errno != EINTR) return os_error("lock {}", name);
  return failure(EBUSY, "unable to lock {}: another process holds the lock", name);
}

/// `attempt(wait)` makes the locking call and returns its result.
template <class Attempt>
Result<> acquire(Attempt attempt, Instant deadline, std::string_view name) {
  if (attempt(false) == 0) return {};
  Error error = refusal(name);
  if (error.code != EBUSY || now() >= deadline) return error;
  const Alarm alarm(deadline);
  while (attempt(true) != 0) {
    if (errno != EINTR || now() >= deadline) return refusal(name);
  }
  return {};
}

}  // namespace

Result<> try_lock(FdView fd, std::string_view name) {
  LockRange range = whole_file(F_WRLCK);
  if (fcntl(fd, F_OFD_SETLK, &range) != 0) return refusal(name);
  return {};
}

void unlock(FdView fd) {
  LockRange range = whole_file(F_UNLCK);
  fcntl(fd, F_OFD_SETLK, &range);
}

Result<bool> is_locked(FdView fd) {
  LockRange range = whole_file(F_RDLCK);
  if (fcntl(fd, F_OFD_GETLK, &range) != 0) return os_error("test a lock");
  return range.l_type != F_UNLCK;
}

std::optional<pid_t> lock_holder(FdView fd) {
  LockRange range = whole_file(F_RDLCK);
  if (fcntl(fd, F_OFD_GETLK, &range) != 0 || range.l_type == F_UNLCK) return std::nullopt;
  return std::max(range.l_pid, 0);
}

Result<> lock_for_process(FdView fd, LockKind kind, Instant deadline, std::string_view name) {
  LockRange range = whole_file(kind == LockKind::shared ? F_RDLCK : F_WRLCK);
  return acquire([&](bool wait) { return fcntl(fd, wait ? F_SETLKW : F_SETLK, &range); }, deadline, name);
}

Result<> lock_directory(FdView dir, Instant deadline, std::string_view name) {
  return acquire([&](bool wait) { return flock(dir, wait ? LOCK_EX : LOCK_EX | LOCK_NB); }, deadline, name);
}

}  // namespace senary
