#include "senary/sys/trust.hpp"

#include <linux/magic.h>
#include <sys/statvfs.h>
#include <sys/vfs.h>

#include <algorithm>

#include "senary/sys/directory.hpp"
#include "senary/sys/processes.hpp"

namespace senary {
namespace {

constexpr int most_links = 40;

void push_steps(Strings& pending, std::string_view path) {
  Strings steps = split(path, "/");
  if (path.starts_with('/')) steps.insert(steps.begin(), "/");
  pending.insert(pending.end(), steps.rbegin(), steps.rend());
}

/// A FIFO or a device can be written even on a read-only mount.
bool is_read_only(FdView file, const FileInfo& info) {
  struct statvfs mount {};
  return (S_ISREG(info.st_mode) || S_ISDIR(info.st_mode) || S_ISLNK(info.st_mode)) && fstatvfs(file, &mount) == 0 &&
         (mount.f_flag & ST_RDONLY) != 0;
}

}  // namespace

void OtherWriters::include(const OtherWriters& other) {
  if (!owner) owner = other.owner;
  shared = shared || other.shared;
}

OtherWriters other_writers_of(const FileInfo& info) {
  OtherWriters writers;
  if (info.st_uid != 0 && info.st_uid != own_uid()) writers.owner = info.st_uid;
  if (S_ISLNK(info.st_mode)) return writers;
  const bool foreign_group = info.st_gid != 0 && info.st_gid != own_gid();
  writers.shared = (info.st_mode & S_IWOTH) != 0 || ((info.st_mode & S_IWGRP) != 0 && foreign_group);
  return writers;
}

bool is_on_9p(FdView file) {
  struct statfs mount {};
  return fstatfs(file, &mount) == 0 && mount.f_type == V9FS_MAGIC;
}

bool has_second_name(FdView file, const FileInfo& info) {
  // gVisor keeps a FIFO or socket among the host's files to itself. It cannot be linked, yet has a link count of 2.
  const bool is_special = S_ISFIFO(info.st_mode) || S_ISSOCK(info.st_mode);
  return info.st_nlink > 1 && !(is_special && info.st_nlink == 2 && is_on_9p(file));
}

Result<Traced> walk_path(FdView dir, const std::string& path, const WalkPolicy& policy) {
  Traced traced;
  traced.info = TRY(inspect(dir, path.starts_with('/') ? "/" : "."));
  Strings pending;
  push_steps(pending, path.empty() ? "." : path);
  bool is_steered = false;
  // Those who can change the way to the present directory.
  OtherWriters above;

  for (int links = 0; !pending.empty();) {
    std::string step = std::move(pending.back());
    pending.pop_back();
    if (!traced.passed_through && step != "." && step != "/")
      traced.passed_through = other_writers_of(traced.info).owner;
    auto next = open_at(traced.file ? traced.file : dir, step, O_PATH | O_NOFOLLOW);
    if (next.failed_with(ENOENT) && pending.empty() && policy.may_be_absent) {
      traced.file.reset();
      break;
    }
    if (!next) return step == path ? next.error() : within(path, next.error());
    const FileInfo info = TRY(inspect(*next));
    OtherWriters writers = other_writers_of(info);
    const bool is_fixed = policy.read_only != ReadOnly::like_any_other && is_read_only(*next, info);
    if (is_fixed) writers = {};
    if (is_fixed && !is_steered)
      traced.writers = policy.read_only == ReadOnly::trusted_by_name ? above : OtherWriters();
    if (S_ISLNK(info.st_mode)) {
      if (policy.check_link != nullptr) TRY(policy.check_link(step, info, traced.info));
      if (++links > most_links)
        return failure(ELOOP, "{} leads through too many symbolic links (more than {})", path, most_links);
      if (!traced.link_owner) traced.link_owner = writers.owner;
      // Unless the kernel protects hard links, whoever can write to a directory can give root's link a name in it.
      if (!is_fixed && info.st_nlink > 1 && other_writers_of(traced.info).any()) writers.shared = true;
      is_steered = is_steered || writers.any() || traced.writers.any();
      push_steps(pending, TRY(read_link(*next, "")));
    } else {
      // In a directory such as /tmp, nobody can replace another's entry.
      if ((info.st_mode & S_ISVTX) != 0 && !pending.empty()) writers.shared = false;
      above = traced.writers;
      // There, an entry's owner can still rename it.
      if (!is_fixed && (traced.info.st_mode & S_ISVTX) != 0) above.include({.owner = writers.owner});
      if (step != ".") traced.name = std::move(step);
      traced.file = std::move(*next);
      traced.info = info;
      traced.is_read_only = is_fixed;
    }
    traced.writers.include(writers);
  }
  return traced;
}

Result<Traced> trace_path(FdView dir, const std::string& path) { return walk_path(dir, path, {.may_be_absent = true}); }

Result<Traced> reach_unredirected(FdView dir, const std::string& path, WalkPolicy policy) {
  policy.may_be_absent = true;
  Traced traced = TRY(walk_path(dir, path, policy));
  if (!traced.file) return failure(ENOENT, "unable to open {}: No such file or directory", path);
  if (traced.link_owner && traced.info.st_uid != *traced.link_owner)
    return failure(EPERM, "{} leads through a link of uid {} to a file that is not theirs", path, *traced.link_owner);
  return traced;
}

Result<Traced> open_unredirected(FdView dir, const std::string& path, const std::function<Result<Fd>()>& open,
                                 const WalkPolicy& policy) {
  Traced traced = TRY(reach_unredirected(dir, path, policy));
  traced.file = TRY(open());
  if (FileId::of(TRY(inspect(traced.file))) != FileId::of(traced.info))
    return failure(EAGAIN, "{} was replaced while it was being opened", path);
  return traced;
}

}  // namespace senary
