#include "senary/supervisor/control_point.hpp"

#include "senary/protocol/control.hpp"
#include "senary/supervisor/descriptor_budget.hpp"

namespace senary {

Result<Fd> open_own_file(FdView dir, const char* name, int flags, mode_t mode) {
  auto file = open_at(dir, name, flags | O_CREAT | O_EXCL, mode);
  if (file) TRY(set_mode(*file, mode, name));
  if (!file.failed_with(EEXIST)) return file;
  file = open_regular(dir, name, flags, Links::refuse);
  if (file && TRY(inspect(*file)).st_nlink > 1) return failure(EINVAL, "{} has a second hard link", name);
  return file;
}

Result<> ControlPoint::lock(FdView dir, mode_t mode) {
  if (lock_.is_on(FileId::of(inspect(dir, "lock", Links::refuse).ignoring_error()))) return {};
  auto file = open_own_file(dir, "lock", O_WRONLY, mode);
  if (file.failed_with(EACCES)) {
    // Left by a supervisor with more rights, in a directory that is ours.
    const auto old = open_regular(dir, "lock", O_RDONLY, Links::refuse);
    if (old && !TRY(is_locked(*old)) && remove_file(dir, "lock")) file = open_own_file(dir, "lock", O_WRONLY, mode);
  }
  if (file) TRY(descriptor_budget::admit(*file, descriptor_budget::Use::new_service));
  auto taken = file ? HeldLock::take(std::move(*file), "lock") : file.error();
  if (taken.failed_with(EBUSY)) return failure(EBUSY, "another supervisor is already running on it");
  lock_ = TRY(taken);
  return {};
}

Result<> ControlPoint::listen(FdView dir) {
  const mode_t mask = umask(0);
  const int made = mkfifoat(dir, "control", 0600);
  umask(mask);
  if (made != 0 && errno != EEXIST) return os_error("create control");
  // Open for writing too, so that it never reports a hang-up between clients.
  Fd fifo = TRY(open_fifo(dir, "control", O_RDWR));
  fifo_id_ = FileId::of(TRY(inspect(fifo)));
  fifo_ = std::move(fifo);
  // This comes last, because closing an earlier descriptor of the same FIFO would remove the mark.
  mark_as_senary_fifo(fifo_.get());
  return {};
}

void ControlPoint::close() {
  fifo_.reset();
  lock_.release();
}

bool ControlPoint::is_at(FdView dir, Path path) const {
  FileInfo info;
  return fifo_ && fstatat(dir, path, &info, AT_SYMLINK_NOFOLLOW) == 0 && FileId::of(info) == fifo_id_;
}

std::string ControlPoint::take(size_t most) {
  std::array<char, 4096> letters;
  const ssize_t count = read_some(fifo_, std::span(letters).first(std::min(most, letters.size())));
  return {letters.data(), static_cast<size_t>(std::max<ssize_t>(count, 0))};
}

}  // namespace senary
