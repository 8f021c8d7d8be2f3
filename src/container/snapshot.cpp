#include "senary/container/snapshot.hpp"

#include <unistd.h>

#include "senary/protocol/tai64n.hpp"
#include "senary/sys/directory.hpp"

namespace senary {
namespace {

/// An entry begins with five numbers: the sizes of its name and its content, its mode, its uid and its gid.
constexpr size_t number_size = 4;
constexpr size_t header_size = 5 * number_size;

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

Result<> write_entry(FdView dir, const SnapshotEntry& entry) {
  const std::string name(entry.name);
  const mode_t permissions = entry.mode & 0777U;
  if (S_ISDIR(entry.mode)) {
    const Fd made = TRY(make_directory(dir, name, 0700));
    for (const SnapshotEntry& inner : unpack_snapshot(entry.content)) TRY(write_entry(made, inner));
    // A user other than root must be able to clear it at the next boot.
    TRY(set_mode(made, (entry.mode & 07777U) | (geteuid() == 0 ? 0 : S_IRWXU), name));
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
