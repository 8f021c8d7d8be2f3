#pragma once

#include "senary/sys/files.hpp"

namespace senary {

/// Who, apart from root and ourselves, can decide what a path leads to or what is in it.
struct Influence {
  /// The first such user who owns a link, a directory on the way, or the file.
  std::optional<uid_t> owner;
  /// Something on the way is writable by everyone, or by a group other than root's and ours.
  bool shared = false;

  bool any() const { return owner || shared; }
  void include(const Influence& other);
};

/// The influence over one file.
Influence influence_over(const FileInfo& info);

struct Traced {
  /// An O_PATH descriptor for what the path led to; empty if its last part does not exist.
  Fd file;
  Influence influence;
  /// The first other user who owns a link that was followed.
  std::optional<uid_t> link_owner = {};
};

/// Resolves `path` a step at a time, so that the verdict holds for the very file returned. `dir` itself is not judged.
Result<Traced> trace_path(FdView dir, const std::string& path);

/// An O_PATH descriptor for `path`. EPERM if it leads through another user's link to a file that is not that user's.
Result<Fd> reach_unredirected(FdView dir, const std::string& path);

}  // namespace senary
