#pragma once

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

/// Makes the entry in `dir`, where its name must be free. It follows no link.
Result<> write_entry(FdView dir, const SnapshotEntry& entry);

}  // namespace senary
