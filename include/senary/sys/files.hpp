#pragma once

#include <sys/stat.h>

#include <compare>
#include <optional>

#include "senary/sys/fd.hpp"

namespace senary {

using FileInfo = struct stat;

/// What makes a file the same file under any name.
struct FileId {
  dev_t device = 0;
  ino_t inode = 0;

  static FileId of(const FileInfo& info) { return {info.st_dev, info.st_ino}; }
  auto operator<=>(const FileId&) const = default;
};

struct Owner {
  uid_t uid = 0;
  gid_t gid = 0;
};

enum class Links { follow, refuse };

Result<FileInfo> inspect(FdView fd);
/// With Links::refuse, describes a symbolic link itself.
Result<FileInfo> inspect(FdView dir, Path path, Links links = Links::follow);
bool exists(FdView dir, Path path, Links links = Links::follow);
bool is_directory(FdView dir, Path path);

/// Opens a regular file without ever blocking. Anything else is EINVAL.
Result<Fd> open_regular(FdView dir, Path path, int flags, Links links = Links::follow, mode_t mode = 0);

/// Opens a FIFO without blocking. Anything else, and a FIFO that has a second name, is EINVAL.
Result<Fd> open_fifo(FdView dir, Path path, int flags, Links links = Links::refuse);

/// The content of a regular file of at most `most` bytes.
Result<std::string> read_file(FdView dir, Path path, size_t most, Links links = Links::follow);

/// Makes a new file with exactly `mode`, whatever the umask. A failure leaves no file.
Result<> create_file(FdView dir, Path path, std::string_view content, mode_t mode);

/// Makes an empty file, unless something has that name.
Result<> touch(FdView dir, Path path);

struct Replacement {
  mode_t mode = 0644;
  /// Sync the file and its directory, so that the new content survives a power cut.
  bool durable = false;
  std::optional<Owner> owner = std::nullopt;
};

/// Replaces `name` atomically through `NAME.new`, following no link. Writers of one name must take turns.
Result<> replace_file(FdView dir, const std::string& name, std::string_view content, const Replacement& how = {});

/// Removes a file. One that is absent counts as removed.
Result<> remove_file(FdView dir, Path path);
Result<> rename_at(FdView dir, Path from, Path to);
/// Fails with EEXIST instead of replacing a directory that has content.
Result<> rename_directory(FdView dir, Path from, Path to);
Result<> make_link(Path target, FdView dir, Path path);
Result<std::string> read_link(FdView dir, Path path);
Result<std::string> real_path(Path path);

/// Changes the mode of a descriptor's file; also for O_PATH descriptors, which need /proc.
Result<> set_mode(FdView fd, mode_t mode, std::string_view name);
Result<> set_owner(FdView fd, Owner owner, std::string_view name);

/// Letters and digits that no other process is using in a name.
std::string random_suffix(size_t length);

/// The absolute path of the running executable.
std::string own_executable();
/// The path that was given to execve for this process.
std::string executed_path();

}  // namespace senary
