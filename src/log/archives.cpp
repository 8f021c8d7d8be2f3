#include "senary/log/archives.hpp"

#include <algorithm>

#include "senary/protocol/tai64n.hpp"
#include "senary/sys/directory.hpp"
#include "senary/sys/report.hpp"

namespace senary::log {
namespace {

Result<Strings> list_archives(FdView dir) {
  Strings names = TRY(list_directory(dir));
  std::erase_if(names, [](const std::string& name) { return !is_archive_name(name); });
  return names;
}

/// Nothing if the file is absent.
Result<std::optional<FileInfo>> inspect_log(FdView dir, const char* name) {
  const auto info = inspect(dir, name, Links::refuse);
  if (info.failed_with(ENOENT)) return std::optional<FileInfo>();
  if (!S_ISREG(TRY(info).st_mode)) return failure(EINVAL, "{} is not a regular file", name);
  return std::optional(*info);
}

bool is_complete(const std::optional<FileInfo>& info) { return info && (info->st_mode & S_IXUSR) != 0; }

}  // namespace

FileModes FileModes::from_umask() {
  const mode_t mask = umask(0);
  umask(mask);
  return {0666U & ~mask, (0666U & ~mask) | S_IXUSR};
}

bool is_archive_name(std::string_view name) {
  return name.size() == stamp_label_size + 2 && name[0] == '@' &&
         name.find_first_not_of("0123456789abcdef", 1) == stamp_label_size &&
         (name.ends_with(".s") || name.ends_with(".u"));
}

std::string next_archive_label(WallTime time, std::string_view newest) {
  std::string label = stamp_label(time);
  if (label > newest.substr(0, stamp_label_size)) return label;
  // Counted on the digits, which can name times that WallTime cannot hold.
  const uint64_t seconds = parse_unsigned(newest.substr(1, 16), UINT64_MAX, 16).value_or(0);
  const uint64_t nanoseconds = parse_unsigned(newest.substr(17, 8), UINT32_MAX, 16).value_or(0);
  if (nanoseconds < 999'999'999) return text("@{:016x}{:08x}", seconds, nanoseconds + 1);
  return seconds == UINT64_MAX ? label : text("@{:016x}{:08x}", seconds + 1, 0);
}

Result<> archive(FdView dir, const char* name, std::string_view suffix) {
  const auto info = TRY(inspect_log(dir, name));
  if (!info) return {};
  const Strings archives = TRY(list_archives(dir));
  // s6-log archives by link and unlink, and may have been killed between the two.
  const auto is_same_file = [&](const std::string& other) {
    return FileId::of(inspect(dir, other, Links::refuse).ignoring_error()) == FileId::of(*info);
  };
  if (info->st_size == 0 || (info->st_nlink > 1 && std::any_of(archives.begin(), archives.end(), is_same_file))) {
    return remove_file(dir, name);
  }
  return rename_at(dir, name, next_archive_label(wall_now(), archives.empty() ? "" : archives.back()).append(suffix));
}

Result<> trim_archives(FdView dir, const Rotation& rotation, std::string_view place) {
  const Strings archives = TRY(list_archives(dir));
  uint64_t count = 0;
  uint64_t size = 0;
  auto kept = archives.end();
  for (; kept != archives.begin(); --kept) {
    if (rotation.total_size != 0)
      size += static_cast<uint64_t>(inspect(dir, kept[-1], Links::refuse).ignoring_error().st_size);
    if (++count > rotation.most_archives || size > rotation.total_size) break;
  }
  for (auto name = archives.begin(); name != kept; ++name) {
    if (const auto removed = remove_file(dir, *name); !removed)
      report::warning("{}: {}", place, removed.error().message);
  }
  return {};
}

Result<> recover(FdView dir, const Rotation& rotation, std::string_view place) {
  const auto current = TRY(inspect_log(dir, "current"));
  const auto previous = TRY(inspect_log(dir, "previous"));
  const auto processed = TRY(inspect_log(dir, "processed"));
  // Appending to a file that has a second name would change a file that may not be ours.
  if (is_complete(current) && current->st_nlink == 1 && !previous && !processed) return {};

  // Whenever this is interrupted in its turn, exactly one of `previous` and `processed` still counts.
  TRY(remove_file(dir, is_complete(processed) ? "previous" : "processed"));
  TRY(archive(dir, "processed", ".s"));
  TRY(archive(dir, "previous", ".u"));
  TRY(archive(dir, "current", is_complete(current) ? ".s" : ".u"));
  // A processor's state describes a sequence of files that is now broken.
  TRY(remove_file(dir, "newstate"));
  TRY(remove_file(dir, "state"));
  TRY(open_regular(dir, "state", O_WRONLY | O_CREAT, Links::refuse, 0666));
  return current || previous || processed ? trim_archives(dir, rotation, place) : Result<>();
}

}  // namespace senary::log
