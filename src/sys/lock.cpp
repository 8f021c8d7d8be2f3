#include "senary/sys/lock.hpp"

#include <sys/file.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <map>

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

LockRange one_byte(int type, off_t byte) {
  LockRange range = whole_file(type);
  range.l_start = byte;
  range.l_len = 1;
  return range;
}

/// The lock that stands in the way of a read lock, or one of type F_UNLCK. The first call also sees our own.
std::optional<LockRange> write_lock_on(FdView fd) {
  LockRange range = whole_file(F_RDLCK);
  if (fcntl(fd, F_OFD_GETLK, &range) != 0 && fcntl(fd, F_GETLK, &range) != 0) return std::nullopt;
  return range;
}

struct Holding {
  int fd;
  /// A forked child inherits this record, but not the lock.
  pid_t holder;
};

std::map<FileId, Holding>& holdings() {
  static std::map<FileId, Holding> all;
  return all;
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

HeldLock& HeldLock::operator=(HeldLock&& other) noexcept {
  release();
  file_ = std::move(other.file_);
  id_ = other.id_;
  return *this;
}

Result<HeldLock> HeldLock::take(Fd file, std::string_view name) {
  HeldLock lock;
  lock.id_ = FileId::of(TRY(inspect(file)));
  TRY(lock_for_process(file, LockKind::exclusive, now(), name));
  holdings()[lock.id_] = {.fd = file.get(), .holder = getpid()};
  lock.file_ = std::move(file);
  return lock;
}

void HeldLock::release() {
  if (file_) holdings().erase(id_);
  file_.reset();
}

bool HeldLock::close_if_held(Fd& opened, FileId file) {
  const auto found = holdings().find(file);
  if (found == holdings().end() || found->second.holder != getpid()) return false;
  opened.reset();
  best_effort(lock_for_process(found->second.fd, LockKind::exclusive, now(), "a lock file"));
  return true;
}

Result<bool> is_locked(FdView fd) {
  const auto lock = write_lock_on(fd);
  if (!lock) return os_error("test a lock");
  return lock->l_type != F_UNLCK;
}

Result<> lock_byte(FdView fd, off_t byte, std::string_view name) {
  LockRange range = one_byte(F_WRLCK, byte);
  return fcntl(fd, F_SETLK, &range) == 0 ? Result<>() : refusal(name);
}

void unlock_byte(FdView fd, off_t byte) {
  LockRange range = one_byte(F_UNLCK, byte);
  fcntl(fd, F_SETLK, &range);
}

Result<bool> is_byte_locked(FdView fd, off_t byte) {
  LockRange range = one_byte(F_RDLCK, byte);
  if (fcntl(fd, F_GETLK, &range) != 0) return os_error("test a lock");
  return range.l_type != F_UNLCK;
}

std::optional<pid_t> lock_holder(FdView fd) {
  const auto lock = write_lock_on(fd);
  if (!lock || lock->l_type == F_UNLCK) return std::nullopt;
  return std::max(lock->l_pid, 0);
}

Result<> lock_for_process(FdView fd, LockKind kind, Instant deadline, std::string_view name) {
  LockRange range = whole_file(kind == LockKind::shared ? F_RDLCK : F_WRLCK);
  TRY(acquire([&](bool wait) { return fcntl(fd, wait ? F_SETLKW : F_SETLK, &range); }, deadline, name));
  if (!is_under_gvisor() || fcntl(fd, F_GETFD) != 0) return {};
  return lock_directory(fd, deadline, name, kind);
}

bool is_under_gvisor() {
  static const bool answer = [] {
    utsname kernel{};
    uname(&kernel);
    return std::string_view(&kernel.version[0]) == "#1 SMP Sun Jan 10 15:06:54 PST 2016" ||
           std::string_view(&kernel.release[0]).ends_with("gvisor");
  }();
  return answer;
}

Result<> lock_directory(FdView dir, Instant deadline, std::string_view name, LockKind kind) {
  const int operation = kind == LockKind::shared ? LOCK_SH : LOCK_EX;
  return acquire([&](bool wait) { return flock(dir, wait ? operation : operation | LOCK_NB); }, deadline, name);
}

}  // namespace senary
