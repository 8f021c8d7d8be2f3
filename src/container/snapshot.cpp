#include "senary/container/snapshot.hpp"

#include <unistd.h>

#include "senary/protocol/tai64n.hpp"
#include "senary/sys/directory.hpp"

namespace senary {
namespace {

/// An entry begins with five numbers: the sizes of its name and its content, its mode, its uid and its gid.
constexpr size_t number_size = 4;
constexpr size_t header_size = 5 * number_size;
constexpr int deepest_snapshot = 64;

}  // namespace

std::string pack_entry(const SnapshotEntry& entry) {
  std::string packed;
  for (const size_t number : std::initializer_list<size_t>{entry.name.size(), entry.content.size(), entry.mode,
                                                           entry.owner.uid, entry.owner.gid})
    append_big_endian(packed, number, number_size);
  return packed.append(entry.name).append(entry.content);
}

std::vector<SnapshotEntry> unpack_snapshot(std::string_view snapshot) {
  std::vector<SnapshotEntry> entries;
  while (snapshot.size() >= header_size) {
    const auto number = [&](size_t index) {
      return static_cast<uint32_t>(read_big_endian(snapshot.substr(index * number_size, number_size)));
    };
    if (header_size + uint64_t{number(0)} + number(1) > snapshot.size()) break;
    entries.push_back({.name = snapshot.substr(header_size, number(0)),
                       .mode = number(2),
                       .owner = {.uid = number(3), .gid = number(4)},
                       .content = snapshot.substr(header_size + number(0), number(1))});
    snapshot.remove_prefix(header_size + number(0) + number(1));
  }
  return entries;
}

Result<std::string> pack_directory(const std::string& path, int depth, const EntryPacker& pack) {
  if (depth > deepest_snapshot) return failure(ELOOP, "{} is nested more than {} deep", path, deepest_snapshot);
  std::string snapshot;
  for (const auto& name : TRY(list_directory(cwd, path))) {
    snapshot += TRY(pack(text("{}/{}", path, name), depth + 1));
    if (snapshot.size() > largest_snapshot)
      return failure(EFBIG, "{} is larger than the limit of {} bytes", path, largest_snapshot);
  }
  return snapshot;
}

Result<> write_entry(FdView dir, const SnapshotEntry& entry) {
  const std::string name(entry.name);
  const mode_t permissions = entry.mode & 0777U;
  if (S_ISDIR(entry.mode)) {
    // A user other than root must be able to clear it at the next boot.
    const mode_t mode = (entry.mode & 07777U) | (geteuid() == 0 ? 0 : S_IRWXU);
    const Fd made = TRY(make_directory(dir, name, entry.content.empty() ? mode : 0700));
    for (const SnapshotEntry& inner : unpack_snapshot(entry.content)) TRY(write_entry(made, inner));
    if (!entry.content.empty()) TRY(set_mode(made, mode, name));
  } else if (S_ISLNK(entry.mode)) {
    TRY(make_link(std::string(entry.content), dir, name));
  } else if (S_ISREG(entry.mode)) {
    TRY(create_file(dir, name, entry.content, permissions));
  } else if (S_ISFIFO(entry.mode)) {
    const mode_t mask = umask(0);
    const int made = mkfifoat(dir, name.c_str(), permissions);
    umask(mask);
    if (made != 0) return os_error("create {}", name);
  }
  if (geteuid() == 0 && (entry.owner.uid != 0 || entry.owner.gid != getegid()))
    fchownat(dir, name.c_str(), entry.owner.uid, entry.owner.gid, AT_SYMLINK_NOFOLLOW);
  return {};
}

}  // namespace senary
