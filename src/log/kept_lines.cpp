#include "senary/log/kept_lines.hpp"

#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>

#include "senary/sys/directory.hpp"

namespace senary::log {
namespace {

constexpr size_t usual_size = size_t{32} << 10U;
constexpr size_t least_size = size_t{4} << 10U;
constexpr uint64_t ample_room = uint64_t{16} << 20U;
constexpr Millis period = 20ms;
constexpr int writes_in_a_period = 8;

/// Cuts at the start of a line if there is one. Returns whether anything was cut.
bool keep_end(std::string& lines, size_t size) {
  if (lines.size() <= 2 * size) return false;
  const size_t line_start = lines.rfind('\n', lines.size() - size) + 1;
  lines.erase(0, std::max(line_start, lines.size() - 2 * size));
  return true;
}

/// The supervisor needs room there too.
size_t file_size_in(FdView dir) {
  struct statvfs disk {};
  if (fstatvfs(dir, &disk) != 0) return usual_size;
  const bool is_short = disk.f_bavail < disk.f_blocks / 2 && uint64_t{disk.f_bavail} * disk.f_frsize < ample_room;
  return is_short ? least_size : usual_size;
}

/// A boot script may have given the directory to a user. Nothing is added to a file that such a user can have opened.
Result<Fd> open_current(FdView dir) {
  auto file = open_regular(dir, "current", O_WRONLY | O_APPEND, Links::refuse);
  const FileInfo info = file ? inspect(*file).ignoring_error() : FileInfo();
  if (file && info.st_uid == geteuid() && (info.st_mode & 077U) == 0 && info.st_nlink == 1) return file;
  TRY(remove_file(dir, "current"));
  return open_at(dir, "current", O_WRONLY | O_APPEND | O_CREAT | O_EXCL, 0600);
}

}  // namespace

KeptLines::KeptLines(EventLoop& loop, const std::string& dir) : timer_(loop, [this] { flush(); }) {
  best_effort(make_directories(cwd, dir, 0700));
  dir_ = open_directory(cwd, dir, Links::refuse).ignoring_error();
}

void KeptLines::open(const std::string& label) { best_effort(write(label, {})); }

void KeptLines::add(const std::string& label, std::string_view lines) {
  if (timer_.deadline() == never) {
    timer_.set(now() + period);
    writes_left_ = writes_in_a_period;
  }
  const auto entry = unwritten_.try_emplace(label).first;
  Unwritten& unwritten = entry->second;
  unwritten.lines += lines;
  if (writes_left_ > 0 && (writes_left_ == writes_in_a_period || unwritten.lines.size() >= usual_size)) {
    --writes_left_;
    best_effort(write(label, std::move(unwritten_.extract(entry).mapped())));
  } else if (unwritten.lines.size() > 8 * usual_size) {
    unwritten.follows_gap = keep_end(unwritten.lines, usual_size);
  }
}

void KeptLines::flush() {
  for (auto& [label, unwritten] : std::exchange(unwritten_, {})) best_effort(write(label, std::move(unwritten)));
}

Result<> KeptLines::write(const std::string& label, Unwritten unwritten) const {
  // Nobody can ask for the lines of a boot script or a logger.
  if (label.find('/') != std::string::npos || label.starts_with('.')) return {};
  const size_t size = file_size_in(dir_);
  const bool follows_gap = keep_end(unwritten.lines, size == usual_size ? 2 * size : size) || unwritten.follows_gap;
  // A reader takes a file with a NUL for a compressed one.
  std::replace(unwritten.lines.begin(), unwritten.lines.end(), '\0', ' ');
  mkdirat(dir_.get(), label.c_str(), 0700);
  const Fd dir = TRY(enter_directory(dir_, label, Links::refuse));
  Fd file = TRY(open_current(dir));
  const auto forget_all = [&]() -> Result<> {
    TRY(remove_file(dir, "previous"));
    for (int count = 0; count < 2; ++count) {
      TRY(remove_file(dir, "current"));
      file = TRY(open_current(dir));
    }
    return {};
  };
  if (follows_gap) {
    TRY(forget_all());
  } else if (!unwritten.lines.empty() && static_cast<size_t>(TRY(inspect(file)).st_size) >= size) {
    TRY(rename_at(dir, "current", "previous"));
    file = TRY(open_current(dir));
  }
  if (write_all(file, unwritten.lines, "current")) return {};
  TRY(forget_all());
  keep_end(unwritten.lines, least_size / 2);
  return write_all(file, unwritten.lines, "current");
}

}  // namespace senary::log
