#pragma once

#include <set>

#include "senary/sys/files.hpp"

namespace senary {

/// Enters a directory, following only the links on the way that nobody but root or the caller can have put there.
Result<Fd> reach_directory(const std::string& path);

enum class Extent { entry, tree };

/// The ids that a user had before a remap.
struct FormerIds {
  std::set<uid_t> uids;
  std::set<gid_t> gids;
};

struct ChownPolicy {
  Owner owner;
  /// Only the user's own files change, under these uids or the new one, and their group only if it is one of these.
  std::optional<FormerIds> former = std::nullopt;
  Extent extent = Extent::entry;
  /// With a mode for files, links are left alone.
  std::optional<mode_t> file_mode = std::nullopt;
  std::optional<mode_t> directory_mode = std::nullopt;
  bool skips_dot_files = false;
  bool enters_mounts = false;
};

/// Warns of the first few problems of a job that goes on after each.
class Problems {
 public:
  void note(std::string_view label, const Result<>& result);
  /// Says how many more there were. Returns whether there was none at all.
  bool conclude(std::string_view label) const;

 private:
  size_t count_ = 0;
};

/// Changes `name` in `dir`, from held descriptors: it follows no link, even if entries are swapped meanwhile. Another
/// user's file that has other hard links is left alone, and counts as a problem. Problems are named from `label`.
void chown_entry(FdView dir, const std::string& name, const std::string& label, const ChownPolicy& policy,
                 Problems& problems);

/// The same for the owner alone, leaving mounts as they are. Returns whether there was no problem.
bool chown_entry(FdView dir, const std::string& name, const std::string& label, Owner owner, Extent extent);

/// The same for the tree at `path`, whose directory is found by `reach_directory`.
bool chown_tree(std::string path, Owner owner);

}  // namespace senary
