#include "senary/client/log_tail.hpp"

#include <unistd.h>

#include <algorithm>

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

Result<> read_backwards(FdView file, off_t end, const std::string& name, Tail& tail) {
  while (end > 0 && !tail.complete()) {
    const off_t start = std::max<off_t>(end - block_size, 0);
    std::string block(static_cast<size_t>(end - start), '\0');
    const ssize_t count = pread(file, block.data(), block.size(), start);
    if (count < 0) return os_error("read {}", name);
    tail.prepend({block.data(), static_cast<size_t>(count)});
    end = start;
  }
  return {};
}

Result<> read_newest_first(FdView dir, Tail& tail, LogPosition* end) {
  std::vector<FileId> seen;
  const auto take = [&](const std::string& name) -> Result<> {
    const bool is_newest = end != nullptr && !end->file;
    if (tail.complete() && !is_newest) return {};
    const auto file = open_regular(dir, name, O_RDONLY, Links::refuse);
    if (file.failed_with(ENOENT)) return {};
    if (!file) return file.error();
    const FileInfo info = TRY(inspect(*file));
    // A rotation may have given a file that was read a moment ago its next name.
    if (std::find(seen.begin(), seen.end(), FileId::of(info)) != seen.end()) return {};
    seen.push_back(FileId::of(info));
    if (is_newest) *end = {TRY(duplicate(*file)), info.st_size};
    return read_backwards(*file, info.st_size, name, tail);
  };
  TRY(take("current"));
  TRY(take("previous"));
  const Strings names = TRY(list_directory(dir));
  for (auto name = names.rbegin(); name != names.rend(); ++name) {
    if (name->starts_with('@') && (name->ends_with(".s") || name->ends_with(".u"))) TRY(take(*name));
  }
  return {};
}

}  // namespace

Result<std::string> read_log_tail(FdView base, Path log_dir, size_t count, size_t most, LogPosition* end) {
  const auto dir = open_directory(base, log_dir);
  if (dir.failed_with(ENOENT)) return std::string();
  if (!dir) return dir.error();
  Tail tail(count, most);
  if (const auto read = read_newest_first(*dir, tail, end); !read) return within(log_dir.c_str(), read.error());
  return tail.content();
}

}  // namespace senary
