#pragma once

#include "senary/sys/files.hpp"

namespace senary {

/// Enters a directory, following only the links on the way that nobody but root or the caller can have put there.
Result<Fd> reach_directory(const std::string& path);

enum class Extent { entry, tree };

/// Gives `name` in `dir` to `owner`, from held descriptors: it follows no link, even if entries are swapped meanwhile.
/// Mounts below it are left alone, and so is another user's file that has other hard links, which counts as a problem.
/// Warns of each problem, naming it from `label`, and goes on. Returns whether there was none.
bool chown_entry(FdView dir, const std::string& name, const std::string& label, Owner owner, Extent extent);

/// The same for the tree at `path`, whose directory is found by `reach_directory`.
bool chown_tree(std::string path, Owner owner);

}  // namespace senary
