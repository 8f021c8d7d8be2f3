#include "senary/sys/trust.hpp"

#include <unistd.h>

#include <algorithm>

#include "senary/sys/directory.hpp"

namespace senary {
namespace {

constexpr int most_links = 40;

void push_steps(Strings& pending, std::string_view path) {
  Strings steps = split(path, "/");
  if (path.starts_with('/')) steps.insert(steps.begin(), "/");
  pending.insert(pending.end(), steps.rbegin(), steps.rend());
}

}  // namespace

void Influence::include(const Influence& other) {
  if (!owner) owner = other.owner;
  shared = shared || other.shared;
}

Influence influence_over(const FileInfo& info) {
  Influence influence;
  if (info.st_uid != 0 && info.st_uid != geteuid()) influence.owner = info.st_uid;
  if (S_ISLNK(info.st_mode)) return influence;
  const bool foreign_group = info.st_gid != 0 && info.st_gid != getegid();
  influence.shared = (info.st_mode & S_IWOTH) != 0 || ((info.st_mode & S_IWGRP) != 0 && foreign_group);
  return influence;
}

Result<Traced> trace_path(FdView dir, const std::string& path) {
  Traced traced;
  const auto reached = [&]() -> FdView { return traced.file ? traced.file : dir; };
  Strings pending;
  push_steps(pending, path.empty() ? "." : path);

  for (int links = 0; !pending.empty();) {
    const std::string step = std::move(pending.back());
    pending.pop_back();
    auto next = open_at(reached(), step, O_PATH | O_NOFOLLOW);
    if (next.failed_with(ENOENT) && pending.empty()) {
      traced.file.reset();
      break;
    }
    if (!next) return step == path ? next.error() : within(path, next.error());
    const FileInfo info = TRY(inspect(*next));
    Influence influence = influence_over(info);
    if (S_ISLNK(info.st_mode)) {
      if (++links > most_links)
        return failure(ELOOP, "{} leads through too many symbolic links (more than {})", path, most_links);
      if (!traced.link_owner) traced.link_owner = influence.owner;
      // Unless the kernel protects hard links, whoever can write to a directory can give root's link a name in it.
      if (info.st_nlink > 1 && influence_over(TRY(inspect(reached(), "."))).any()) influence.shared = true;
      push_steps(pending, TRY(read_link(*next, "")));
    } else {
      // In a directory such as /tmp, nobody can replace another's entry.
      if ((info.st_mode & S_ISVTX) != 0 && !pending.empty()) influence.shared = false;
      traced.file = std::move(*next);
    }
    traced.influence.include(influence);
  }
  return traced;
}

Result<Fd> reach_unredirected(FdView dir, const std::string& path) {
  Traced traced = TRY(trace_path(dir, path));
  if (!traced.file) return failure(ENOENT, "unable to open {}: No such file or directory", path);
  if (traced.link_owner && TRY(inspect(traced.file)).st_uid != *traced.link_owner)
    return failure(EPERM, "{} leads through a link of uid {} to a file that is not theirs", path, *traced.link_owner);
  return std::move(traced.file);
}

}  // namespace senary
