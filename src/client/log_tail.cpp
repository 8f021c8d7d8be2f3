#include "senary/client/log_tail.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>

#include "senary/sys/directory.hpp"

namespace senary {
namespace {

constexpr off_t block_size = 65536;

/// Takes blocks from the end of a log towards its start.
class Tail {
 public:
  Tail(size_t lines, size_t bytes) : lines_left_(lines), bytes_left_(bytes) {}

  bool complete() const { return lines_left_ == 0 || bytes_left_ == 0; }

  void prepend(std::string_view block) {
    size_t start = block.size();
    for (; start > 0 && bytes_left_ > 0; --start, --bytes_left_) {
      const bool ends_last_line = blocks_.empty() && start == block.size();
      if (block[start - 1] == '\n' && !ends_last_line && --lines_left_ == 0) break;
    }
    if (!block.empty()) blocks_.emplace_back(block.substr(start));
  }

  std::string content() const { return join({blocks_.rbegin(), blocks_.rend()}, ""); }

 private:
  size_t lines_left_;
  size_t bytes_left_;
  Strings blocks_;
};

Result<> read_backwards(FdView file, off_t end, Tail& tail) {
  while (end > 0 && !tail.complete()) {
    const off_t start = std::max<off_t>(end - block_size, 0);
    std::string block(static_cast<size_t>(end - start), '\0');
    const ssize_t count = pread(file, block.data(), block.size(), start);
    if (count < 0) return os_error("read the log");
    tail.prepend({block.data(), static_cast<size_t>(count)});
    end = start;
  }
  return {};
}

Result<Strings> list_archives(FdView dir) {
  Strings names = TRY(list_directory(dir));
  std::erase_if(names,
                [](const auto& name) { return name[0] != '@' || !(name.ends_with(".s") || name.ends_with(".u")); });
  return Strings(names.rbegin(), names.rend());
}

/// A logger never writes a NUL, and the common formats that have none at their start are known by their first bytes.
bool is_compressed(FdView file) {
  std::array<char, 512> buffer;
  const std::string_view head(buffer.data(),
                              static_cast<size_t>(std::max<ssize_t>(pread(file, buffer.data(), buffer.size(), 0), 0)));
  constexpr std::array marks{"\x1f\x8b", "\x1f\x9d", "\x28\xb5\x2f\xfd", "\x04\x22\x4d\x18", "LZIP\x01"};
  return head.find('\0') != std::string_view::npos || (head.starts_with("BZh") && head.find("1AY&SY") == 4) ||
         std::any_of(marks.begin(), marks.end(), [&](const char* mark) { return head.starts_with(mark); });
}

}  // namespace

Result<std::optional<LogFiles>> LogFiles::list(FdView dir, bool insists) {
  const auto newest = [](const Strings& archives) { return archives.empty() ? "" : archives[0]; };
  const auto id_of_current = [&] {
    return FileId::of(senary::inspect(dir, "current", Links::refuse).ignoring_error());
  };
  for (int tries_left = 100;; --tries_left) {
    const std::string archived = newest(TRY(list_archives(dir)));
    LogFiles files;
    FileId current;
    // `processed` is whole once `previous` has gone.
    for (const std::string name : {"current", "previous", "processed"}) {
      auto file = open_regular(dir, name, O_RDONLY, Links::refuse);
      if (file.failed_with(ENOENT)) continue;
      files.recent.push_back(TRY(file));
      if (name != "current") break;
      current = FileId::of(TRY(senary::inspect(files.recent[0])));
    }
    files.archives = TRY(list_archives(dir));
    if ((newest(files.archives) == archived && id_of_current() == current) || (tries_left == 0 && insists))
      return std::optional(std::move(files));
    if (tries_left == 0) return std::optional<LogFiles>();
  }
}

Result<Fd> LogFiles::open(FdView dir, size_t age) const {
  const std::string name = age < recent.size() ? "" : archives[age - recent.size()];
  Fd file = TRY(name.empty() ? duplicate(recent[age]) : open_regular(dir, name, O_RDONLY, Links::refuse));
  if ((age == 0 && name.empty()) || !is_compressed(file)) return file;
  return failure(EILSEQ, "{} is compressed", name.empty() ? "the newest archive" : name);
}

Result<FileInfo> LogFiles::inspect(FdView dir, size_t age) const {
  return age < recent.size() ? senary::inspect(recent[age])
                             : senary::inspect(dir, archives[age - recent.size()], Links::refuse);
}

Result<std::string> read_log_tail(FdView dir, const LogFiles& files, size_t count, size_t most, TailBounds& bounds) {
  Tail tail(count, most);
  FileId newer;
  for (size_t age = 0; age < files.size() && (age == 0 || !tail.complete()); ++age) {
    auto file = files.open(dir, age);
    if (file.failed_with(EILSEQ)) bounds.left_out = file.error().message;
    if (file.failed_with(EILSEQ) || file.failed_with(ENOENT)) break;
    if (!file) return file.error();
    const FileInfo info = TRY(inspect(*file));
    // s6-log archives by link and unlink, so a file may have two names.
    if (std::exchange(newer, FileId::of(info)) == FileId::of(info)) continue;
    TRY(read_backwards(*file, info.st_size, tail));
    if (age == 0) bounds = {std::move(*file), info.st_size, ""};
  }
  return tail.content();
}

Result<std::string> read_log_tail(FdView base, Path log_dir, size_t count, size_t most) {
  const auto dir = open_directory(base, log_dir);
  if (!dir) return dir.failed_with(ENOENT) ? Result<std::string>() : dir.error();
  const auto files = LogFiles::list(*dir, true);
  TailBounds bounds;
  auto tail = files ? read_log_tail(*dir, **files, count, most, bounds) : files.error();
  return tail ? tail : within(log_dir.c_str(), tail.error());
}

}  // namespace senary
