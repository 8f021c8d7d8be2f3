#pragma once

#include <functional>
#include <vector>

#include "senary/sys/files.hpp"

namespace senary {

/// A file, link, FIFO or directory as bytes in memory. A snapshot is a series of these, packed.
struct SnapshotEntry {
  std::string_view name;
  /// The type and the permissions.
  mode_t mode = 0;
  /// Root unless it is set. Only root applies it.
  Owner owner = {};
  /// A file's bytes, a link's target, or the snapshot of what a directory holds.
  std::string_view content = {};
};

std::string pack_entry(const SnapshotEntry& entry);
/// The entries point into `snapshot`.
std::vector<SnapshotEntry> unpack_snapshot(std::string_view snapshot);

/// A snapshot is no larger than this.
inline constexpr size_t largest_snapshot = size_t{1} << 30U;

/// Packs the entry at a path, or returns nothing to leave it out. For a directory it calls `pack_directory` again.
using EntryPacker = std::function<Result<std::string>(const std::string& path, int depth)>;

/// The snapshot of what a directory holds, in byte order. It goes by paths, so no other user may be able to write
/// there. `depth` is that of the directory, and `pack` gets that of its entries.
Result<std::string> pack_directory(const std::string& path, int depth, const EntryPacker& pack);

/// Makes the entry in `dir`, where its name must be free. It follows no link.
Result<> write_entry(FdView dir, const SnapshotEntry& entry);

}  // namespace senary
