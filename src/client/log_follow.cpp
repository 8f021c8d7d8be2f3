// The part of log_tail.hpp that follows a log directory.
#include <poll.h>
#include <sys/inotify.h>
#include <unistd.h>

#include <algorithm>

#include "senary/client/log_tail.hpp"
#include "senary/sys/directory.hpp"

namespace senary {
namespace {

/// Without inotify, or while the directory does not exist.
constexpr Millis look_interval = 200ms;

Result<> copy_rest(LogPosition& position, const LogSink& sink) {
  std::string block(65536, '\0');
  while (position.file) {
    const ssize_t count = pread(position.file.get(), block.data(), block.size(), position.offset);
    if (count < 0) return os_error("read the log");
    if (count == 0) break;
    position.offset += count;
    TRY(sink({block.data(), static_cast<size_t>(count)}));
  }
  return {};
}

/// The files that were begun after the one being read, oldest first.
std::vector<Fd> successors(const std::string& dir, const LogPosition& position) {
  Strings newest_first = list_directory(cwd, dir).ignoring_error();
  std::erase_if(newest_first, [](const std::string& name) { return !name.starts_with('@'); });
  newest_first.insert(newest_first.end(), {"previous", "current"});
  std::reverse(newest_first.begin(), newest_first.end());
  const FileInfo reading = position.file ? inspect(position.file).ignoring_error() : FileInfo{};
  std::vector<Fd> files;
  std::vector<FileId> seen;
  for (const auto& name : newest_first) {
    auto file = open_regular(cwd, text("{}/{}", dir, name), O_RDONLY, Links::refuse);
    if (!file) continue;
    const FileId id = FileId::of(inspect(*file).ignoring_error());
    if (id == FileId::of(reading)) return files;
    if (std::find(seen.begin(), seen.end(), id) == seen.end()) files.insert(files.begin(), std::move(*file));
    seen.push_back(id);
  }
  // The file being read has been processed or pruned, so where the unread part begins is not known.
  if (position.file && files.size() > 1) files.erase(files.begin(), files.end() - 1);
  return files;
}

}  // namespace

Result<> follow_log(const std::string& dir, LogPosition position, const LogSink& sink) {
  const Fd changes(inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
  for (;;) {
    const bool watched =
        changes && inotify_add_watch(changes.get(), dir.c_str(), IN_MODIFY | IN_CREATE | IN_MOVE | IN_DELETE) >= 0;
    // Listed first: a file that has a successor is complete.
    std::vector<Fd> later = successors(dir, position);
    TRY(copy_rest(position, sink));
    for (Fd& file : later) {
      position = {std::move(file), 0};
      TRY(copy_rest(position, sink));
    }
    std::array<char, 4096> events;
    if (wait_for(changes, POLLIN, watched ? never : now() + look_interval) != 0) read_some(changes, events);
  }
}

}  // namespace senary
