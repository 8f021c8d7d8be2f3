#include "senary/log/directory.hpp"

#include <unistd.h>

#include <algorithm>

#include "senary/sys/directory.hpp"
#include "senary/sys/lock.hpp"

namespace senary::log {

Directory::Directory(const Action& action)
    : action_(action), modes_(FileModes::from_umask()), cooldown_(action.cooldown), archiver_(action, modes_) {}

Result<> Directory::open() {
  next_period_ = deadline_after(action_.rotation.period);
  auto opened = attach();
  if (opened) opened = open_current();
  return opened ? opened : within(action_.path, opened.error());
}

Result<> Directory::attach() {
  if (mkdir(action_.path.c_str(), 0700) != 0 && errno != EEXIST) return os_error("create the directory");
  Fd dir = TRY(open_directory(cwd, action_.path));
  auto file = open_regular(dir, "lock", O_WRONLY | O_CREAT, Links::refuse, 0666);
  auto locked = file ? HeldLock::take(std::move(*file), "lock") : file.error();
  if (locked.failed_with(EBUSY)) return failure(EBUSY, "unable to lock the directory: it is busy with another logger");
  HeldLock lock = TRY(locked);
  TRY(recover(dir, action_.rotation, action_.path));
  dir_ = std::move(dir);
  lock_ = std::move(lock);
  return {};
}

Result<> Directory::open_current() {
  Fd file = TRY(open_regular(dir_, "current", O_WRONLY | O_APPEND | O_CREAT, Links::refuse, 0666));
  const FileInfo info = TRY(inspect(file));
  if (info.st_nlink > 1) return failure(EMLINK, "current has a second hard link");
  TRY(set_mode(file, modes_.open, "current"));
  current_ = std::move(file);
  size_ = static_cast<uint64_t>(info.st_size);
  return {};
}

Result<> Directory::renew_current() {
  if (is_removed(dir_)) TRY(attach());
  return open_current();
}

Result<> Directory::complete_current() {
  if (fsync(current_.get()) != 0) return os_error("sync current");
  return set_mode(current_, modes_.complete, "current");
}

Instant Directory::deadline() const { return std::min({cooldown_.deadline(), archiver_.deadline(), next_period_}); }

void Directory::advance() {
  if (next_period_ != never && now() >= next_period_) {
    rotation_wanted_ = rotation_wanted_ || !closing_;
    next_period_ = closing_ ? never : deadline_after(action_.rotation.period);
  }
  for (;;) {
    archiver_.advance(dir_);
    if (!cooldown_.is_over()) return;
    const auto more = take_step();
    if (!more) return cooldown_.start(action_.path, more.error());
    if (!*more) return;
  }
}

Result<bool> Directory::take_step() {
  switch (phase_) {
    case Phase::write: return write_or_decide();
    case Phase::retire:
      TRY(complete_current());
      // If someone has removed `current`, all that is left to do is to make a new one.
      if (auto renamed = rename_at(dir_, "current", "previous"); !renamed.failed_with(ENOENT)) TRY(renamed);
      phase_ = Phase::renew;
      return true;
    case Phase::renew:
      TRY(renew_current());
      archiver_.start();
      rotation_wanted_ = write_failed_ = false;
      phase_ = Phase::write;
      return true;
    default: return false;
  }
}

Result<bool> Directory::write_or_decide() {
  // Lines that went to a file which someone has removed would be lost.
  if (!backlog_.empty() && TRY(inspect(current_)).st_nlink == 0) {
    if (!archiver_.is_idle()) return false;
    TRY(renew_current());
  }
  const Rotation& rotation = action_.rotation;
  const size_t count = fitting_bytes();
  const bool is_full =
      (!within_line_ && size_ + rotation.tolerance >= rotation.file_size) || (count == 0 && !backlog_.empty());
  // A rotation that was asked for may be what makes room on the disk, so it does not wait for a line that is stuck.
  const bool is_asked = rotation_wanted_ && (!within_line_ || write_failed_);
  if ((is_full || is_asked) && archiver_.is_idle()) {
    phase_ = Phase::retire;
    return true;
  }
  if (is_full) return false;
  if (count > 0) {
    const ssize_t written = write(current_.get(), backlog_.bytes().data(), count);
    write_failed_ = written <= 0;
    if (write_failed_) return os_error("write current");
    within_line_ = backlog_.bytes()[static_cast<size_t>(written) - 1] != '\n';
    size_ += static_cast<uint64_t>(written);
    backlog_.drop(static_cast<size_t>(written));
    return true;
  }
  if (closing_ && archiver_.is_idle()) {
    TRY(complete_current());
    phase_ = Phase::closed;
  }
  return false;
}

size_t Directory::fitting_bytes() const {
  const std::string_view bytes = backlog_.bytes();
  const uint64_t threshold = action_.rotation.file_size - action_.rotation.tolerance;
  const size_t crossing_end = bytes.find('\n', size_ < threshold ? threshold - size_ - 1 : 0);
  const size_t count = crossing_end == std::string_view::npos ? bytes.size() : crossing_end + 1;
  if (count == 0 || size_ + count <= action_.rotation.file_size) return count;
  // The line that crosses the threshold is too long for this file. It gets one of its own.
  const size_t earlier_end = bytes.substr(0, count - 1).rfind('\n');
  if (earlier_end != std::string_view::npos) return earlier_end + 1;
  return size_ == 0 || within_line_ ? count : 0;
}

}  // namespace senary::log
