#pragma once

#include <functional>

#include "senary/sys/files.hpp"

namespace senary {

/// Who, apart from root and ourselves, can decide what a path leads to or what is in it.
struct OtherWriters {
  /// The first such user who owns a link, a directory on the way, or the file.
  std::optional<uid_t> owner;
  /// Something on the way is writable by everyone, or by a group other than root's and ours.
  bool shared = false;

  bool any() const { return owner || shared; }
  void include(const OtherWriters& other);
};

/// Those who can write one file.
OtherWriters other_writers_of(const FileInfo& info);

/// Whether a file is on 9P, which is how gVisor presents the host's files.
bool is_on_9p(FdView file);

/// Whether a file other than a directory has a second hard link, so that it may have been planted under this name.
bool has_second_name(FdView file, const FileInfo& info);

struct Traced {
  /// An O_PATH descriptor for what the path led to; empty if its last part does not exist.
  Fd file;
  OtherWriters writers;
  /// The first other user who owns a link that was followed.
  std::optional<uid_t> link_owner = {};
  FileInfo info = {};
  /// The file's name in the directory in which it was found.
  std::string name = {};
  /// The first other user who owns a directory on the way, the first included, and so can rename what is in it.
  std::optional<uid_t> passed_through = {};
  /// What `info` describes is on a read-only mount, and the policy trusts those.
  bool is_read_only = false;
};

/// Nobody here can change what is on a read-only mount, whatever its modes. Who can change the way there still counts
/// in full if a link was followed that another user could have placed.
enum class ReadOnly {
  like_any_other,
  /// For a path that is used again. A mount point cannot be renamed, so only the directory that holds it does not
  /// count.
  trusted_by_name,
  /// For a file that is used only through the descriptor. No directory on the way counts.
  trusted_once_open,
};

struct WalkPolicy {
  /// Is asked about each symbolic link and the directory that holds it. An error ends the walk.
  Result<> (*check_link)(const std::string& name, const FileInfo& link, const FileInfo& dir) = nullptr;
  /// If the last part does not exist, `file` is empty and that is no error.
  bool may_be_absent = false;
  ReadOnly read_only = ReadOnly::like_any_other;
};

/// Resolves `path` a step at a time from held descriptors, so that what it says holds for the very file returned.
Result<Traced> walk_path(FdView dir, const std::string& path, const WalkPolicy& policy = {});

/// A walk that follows every link, and whose last part may be absent. `writers` leaves out `dir` itself.
Result<Traced> trace_path(FdView dir, const std::string& path);

/// Like `trace_path`, but the file has to exist. EPERM if the walk went through another user's link to a file that is
/// not that user's.
Result<Traced> reach_unredirected(FdView dir, const std::string& path, WalkPolicy policy = {});

/// The same, where `file` is what `open` makes of the path. EAGAIN if the file was replaced in between.
Result<Traced> open_unredirected(FdView dir, const std::string& path, const std::function<Result<Fd>()>& open,
                                 const WalkPolicy& policy = {});

}  // namespace senary
