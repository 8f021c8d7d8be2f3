#include "senary/client/log_follow.hpp"

#include <poll.h>
#include <sys/inotify.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "senary/sys/directory.hpp"
#include "senary/sys/report.hpp"

namespace senary {
namespace {

/// Without inotify, while a directory does not exist, and for a line that lacks its end.
constexpr Millis look_interval = 200ms;
constexpr size_t longest_partial = size_t{2} << 20U;

bool is_earlier(const timespec& one, const timespec& other) {
  return std::pair(one.tv_sec, one.tv_nsec) < std::pair(other.tv_sec, other.tv_nsec);
}

}  // namespace

LogPrinter::LogPrinter(bool follows)
    : follows_(follows), changes_(follows ? inotify_init1(IN_NONBLOCK | IN_CLOEXEC) : -1) {}

void LogPrinter::take_events() {
  std::array<char, 4096> buffer;
  inotify_event event{};
  for (ssize_t size = 0; changes_ && (size = read_some(changes_, buffer)) > 0;) {
    for (ssize_t offset = 0; offset < size; offset += static_cast<ssize_t>(sizeof event + event.len)) {
      std::memcpy(&event, buffer.data() + offset, sizeof event);
      const bool is_new_file =
          (event.mask & IN_CREATE) != 0 && std::string_view(buffer.data() + offset + sizeof event) == "current";
      for (Followed& log : logs_) {
        if (log.watch != event.wd && (event.mask & IN_Q_OVERFLOW) == 0) continue;
        log.has_news = true;
        if (is_new_file && log.later_files) ++*log.later_files;
        if ((event.mask & (IN_Q_OVERFLOW | IN_IGNORED | IN_MOVE_SELF)) != 0) log.later_files.reset();
        if ((event.mask & (IN_IGNORED | IN_MOVE_SELF)) != 0) log.watch = -1;
      }
    }
  }
}

/// `later_files` is as of the result.
Result<std::optional<LogFiles>> LogPrinter::list(Followed& log, FdView dir, bool insists) {
  constexpr uint32_t events = IN_MODIFY | IN_CREATE | IN_MOVE | IN_DELETE | IN_MOVE_SELF;
  if (changes_ && log.watch < 0) log.watch = inotify_add_watch(changes_.get(), log.source.dir.c_str(), events);
  for (;;) {
    take_events();
    const std::optional<size_t> counted = std::exchange(log.later_files, 0);
    auto files = LogFiles::list(dir, insists);
    take_events();
    const std::optional<size_t> meanwhile = log.later_files;
    log.later_files = counted && meanwhile ? std::optional(*counted + *meanwhile) : std::nullopt;
    if (!files || !*files || meanwhile == 0) return files;
  }
}

Result<> LogPrinter::add(LogSource source, size_t count) {
  Followed& log = logs_.emplace_back(Followed{.source = std::move(source)});
  const ActingAs acting = TRY(log.source.act());
  const auto dir = open_directory(cwd, log.source.dir);
  if (!dir) return dir.failed_with(ENOENT) ? Result<>() : dir.error();
  const auto files = list(log, *dir, true);
  TailBounds bounds;
  const auto tail = files ? read_log_tail(*dir, **files, count, SIZE_MAX, bounds) : files.error();
  if (!tail) return within(log.source.dir, tail.error());
  if (!bounds.left_out.empty()) report::warning("{}: earlier lines are left out: {}", log.source.dir, bounds.left_out);
  log.later_files = log.watch >= 0 ? std::optional<size_t>(0) : std::nullopt;
  log.offset = bounds.offset;
  if (follows_) log.file = std::move(bounds.file);
  log.has_news = true;
  TRY(print(log, *tail));
  return follows_ ? Result<>() : print_partial(log);
}

Result<> LogPrinter::catch_up(Followed& log) {
  const ActingAs acting = TRY(log.source.act());
  const auto dir = open_directory(cwd, log.source.dir);
  if (!dir) return dir.failed_with(ENOENT) ? copy_rest(log) : dir.error();
  const FileInfo own = log.file ? TRY(inspect(log.file)) : FileInfo();
  const auto is_own = [&](const Result<FileInfo>& info) { return info && FileId::of(*info) == FileId::of(own); };
  if (log.later_files == 0 && is_own(inspect(*dir, "current", Links::refuse))) return copy_rest(log);
  // They are listed first, since a file that has a successor is complete.
  const std::optional<LogFiles> files = TRY(list(log, *dir, false));
  log.has_news = log.has_news || !files;
  if (!files) return {};
  const auto counted = std::exchange(log.later_files, log.watch >= 0 ? std::optional<size_t>(0) : std::nullopt);
  size_t unread = 0;
  while (unread < files->size() && !is_own(files->inspect(*dir, unread))) ++unread;
  bool has_gap = false;
  if (unread == files->size() && counted) {
    has_gap = *counted > unread;
    unread = std::min(unread, *counted);
  } else if (unread == files->size()) {
    has_gap = log.file ? unread > 0 : unread > 1;
    while (unread > 0 && is_earlier(files->inspect(*dir, unread - 1).ignoring_error().st_mtim, own.st_mtim)) --unread;
  }
  TRY(copy_rest(log));
  while (unread > 0) {
    auto file = files->open(*dir, --unread);
    if (file.failed_with(EILSEQ)) report::warning("{}: lines are left out: {}", log.source.dir, file.error().message);
    has_gap = has_gap || file.failed_with(ENOENT);
    if (file.failed_with(EILSEQ) || file.failed_with(ENOENT)) continue;
    if (std::exchange(has_gap, false)) {
      TRY(print_partial(log));
      report::warning("{}: lines {} left out: they were rotated away before they could be read", log.source.dir,
                      counted ? "are" : "may be");
    }
    if (file && log.file && FileId::of(TRY(inspect(*file))) == FileId::of(TRY(inspect(log.file)))) continue;
    log.file = TRY(file);
    log.offset = 0;
    TRY(copy_rest(log));
  }
  // What has gone is told of when there is a file to go on with.
  if (has_gap && log.later_files) ++*log.later_files;
  return {};
}

/// It stops where the file ends now, so that a flood does not keep the other logs waiting.
Result<> LogPrinter::copy_rest(Followed& log) {
  const off_t end = log.file ? TRY(inspect(log.file)).st_size : 0;
  if (end < log.offset) log.offset = 0;
  for (std::string block; log.offset < end;) {
    block.resize(static_cast<size_t>(std::min<off_t>(end - log.offset, 65536)));
    const ssize_t count = pread(log.file.get(), block.data(), block.size(), log.offset);
    if (count <= 0) return count < 0 ? os_error("read {}", log.source.dir) : Result<>();
    log.offset += count;
    TRY(print(log, {block.data(), static_cast<size_t>(count)}));
  }
  return {};
}

Result<> LogPrinter::print(Followed& log, std::string_view bytes) {
  if (log.source.label.empty()) return write_all(STDOUT_FILENO, bytes, "stdout");
  std::string lines;
  for (size_t end = 0; (end = bytes.find('\n') + 1) != 0; bytes.remove_prefix(end))
    lines.append(log.source.label).append(std::exchange(log.partial, {})).append(bytes.substr(0, end));
  log.partial += bytes;
  TRY(write_all(STDOUT_FILENO, lines, "stdout"));
  return log.partial.size() > longest_partial ? print_partial(log) : Result<>();
}

Result<> LogPrinter::print_partial(Followed& log) { return log.partial.empty() ? Result<>() : print(log, "\n"); }

Result<> LogPrinter::follow() {
  for (Instant next_look = now();;) {
    const bool is_due = now() >= next_look;
    if (is_due) next_look = now() + look_interval;
    Instant deadline = never;
    for (Followed& log : logs_) {
      const off_t before = log.offset;
      const bool had_news = std::exchange(log.has_news, false);
      if (had_news || (is_due && log.watch < 0)) TRY(catch_up(log));
      if (is_due && !had_news && log.offset == before) TRY(print_partial(log));
      if (log.watch < 0 || !log.partial.empty()) deadline = next_look;
    }
    // Listing one directory takes in the events of all.
    if (std::any_of(logs_.begin(), logs_.end(), [](const Followed& log) { return log.has_news; })) deadline = now();
    std::array<pollfd, 2> watched{{{changes_.get(), POLLIN, 0}, {STDOUT_FILENO, 0, 0}}};
    poll(watched.data(), watched.size(), poll_timeout(deadline));
    if (watched[1].revents != 0) return {};
    take_events();
  }
}

}  // namespace senary
