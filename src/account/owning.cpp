#include "senary/account/owning.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include "senary/sys/directory.hpp"
#include "senary/sys/mounts.hpp"
#include "senary/sys/report.hpp"
#include "senary/sys/trust.hpp"

namespace senary {
namespace {

/// Below this depth a directory is closed while its subdirectory is walked, and found again through `..`.
constexpr size_t most_held = 16;
constexpr size_t most_warnings = 20;

/// Nothing before Linux 5.8. The layout of statx is spelled out because not every libc declares it.
std::optional<uint64_t> mount_of(FdView file) {
  constexpr uint32_t mount_id_bit = 0x1000;
  struct {
    uint32_t mask;
    std::array<uint32_t, 35> before;
    uint64_t mount_id;
    std::array<uint64_t, 13> after;
  } answer{};
  static_assert(sizeof answer == 256);
  if (syscall(SYS_statx, int{file}, "", AT_EMPTY_PATH, mount_id_bit, &answer) != 0) return std::nullopt;
  // qemu-user passes on the bit, but leaves the number 0.
  return (answer.mask & mount_id_bit) != 0 && answer.mount_id != 0 ? std::optional(answer.mount_id) : std::nullopt;
}

class Walk {
 public:
  Walk(std::string label, const ChownPolicy& policy, Problems& problems)
      : path_(std::move(label)), policy_(policy), problems_(problems) {}

  void run(FdView dir, const std::string& name) {
    note(visit(dir, name));
    while (!levels_.empty()) {
      Level& level = levels_.back();
      path_.resize(level.path_length);
      if (level.names.empty() || !level.dir) {
        leave();
        continue;
      }
      const std::string next = std::move(level.names.back());
      level.names.pop_back();
      if (policy_.skips_dot_files && next[0] == '.') continue;
      path_ += '/' + next;
      if (const auto visited = visit(level.dir, next); !visited.failed_with(ENOENT)) note(visited);
    }
  }

 private:
  struct Level {
    Fd dir;
    FileInfo info;
    Strings names;
    size_t path_length;
  };

  void note(const Result<>& result) { problems_.note(path_, result); }

  Owner owner_for(const FileInfo& info) const {
    if (!policy_.former) return policy_.owner;
    if (info.st_uid != policy_.owner.uid && !policy_.former->uids.contains(info.st_uid))
      return {info.st_uid, info.st_gid};
    return {policy_.owner.uid, policy_.former->gids.contains(info.st_gid) ? policy_.owner.gid : info.st_gid};
  }

  bool has_owner(const FileInfo& info) const {
    const Owner owner = owner_for(info);
    return info.st_uid == owner.uid && info.st_gid == owner.gid;
  }

  std::optional<mode_t> mode_for(const FileInfo& info) const {
    return S_ISDIR(info.st_mode) ? policy_.directory_mode : policy_.file_mode;
  }

  bool is_right(const FileInfo& info) const {
    if (S_ISLNK(info.st_mode) && policy_.file_mode) return true;
    return has_owner(info) && mode_for(info).value_or(info.st_mode & 07777U) == (info.st_mode & 07777U);
  }

  /// The mode is set second, because a change of owner clears the setuid and setgid bits.
  Result<> give(FdView file, const FileInfo& info) const {
    if (is_right(info)) return {};
    if (!has_owner(info)) TRY(set_owner(file, owner_for(info), "it"));
    return mode_for(info) ? set_mode(file, *mode_for(info), "it") : Result<>();
  }

  /// Whether changing this file would give away someone else's, if a user has linked it here.
  bool needs_one_name(FdView dir, const FileInfo& info) const {
    if (policy_.former) return false;
    if (!policy_.file_mode) return info.st_uid != policy_.owner.uid;
    // A file that root's own rule names in root's own directory is meant.
    const auto around = inspect(dir);
    const bool may_be_planted = !levels_.empty() || !around || other_writers_of(*around).any();
    return may_be_planted && (info.st_uid != policy_.owner.uid || info.st_uid == 0);
  }

  /// A bind mount may be on the same device, and on overlayfs a file may report another device than its directory. So
  /// the device decides for a file only where the kernel tells nothing of mounts.
  bool is_elsewhere(FdView file, const FileInfo& info) const {
    if (mount_ ? mount_of(file) != mount_ : mount_points_.contains(escaped_path(file))) return true;
    const bool knows_mounts = mount_ || !mount_points_.empty();
    return (!knows_mounts || S_ISDIR(info.st_mode)) && info.st_dev != levels_.front().info.st_dev;
  }

  Result<> visit(FdView dir, const std::string& name) {
    const FileInfo seen = TRY(inspect(dir, name, Links::refuse));
    if (!S_ISDIR(seen.st_mode) && is_right(seen)) return {};
    Fd file = TRY(open_at(dir, name, O_PATH | O_NOFOLLOW));
    const FileInfo info = TRY(inspect(file));
    if (!S_ISDIR(info.st_mode) && is_right(info)) return {};
    if (levels_.empty()) {
      mount_ = mount_of(file);
      if (!mount_ && policy_.extent == Extent::tree) mount_points_ = mount_points();
    } else if (!policy_.enters_mounts && is_elsewhere(file, info)) {
      return {};
    }
    if (S_ISDIR(info.st_mode)) return policy_.extent == Extent::tree ? enter(std::move(file), info) : give(file, info);
    if (needs_one_name(dir, info)) {
      // Asked by name, since a second link that is removed once we hold the file would leave a count of one.
      const FileInfo named = TRY(inspect(dir, name, Links::refuse));
      if (FileId::of(named) != FileId::of(info)) return failure(EAGAIN, "it was replaced meanwhile");
      if (has_second_name(file, named) || has_second_name(file, info) || has_second_name(file, seen))
        return failure(EMLINK, "left to uid {}, because it has other hard links; chown it by hand", info.st_uid);
    }
    return give(file, info);
  }

  Result<> enter(Fd dir, const FileInfo& info) {
    auto names = list_directory(dir);
    if (names.failed_with(ENOENT)) return names.error();
    if (!names) {
      note(names.error());
      return give(dir, info);
    }
    if (levels_.size() > most_held) levels_.back().dir.reset();
    levels_.push_back({std::move(dir), info, std::move(*names), path_.size()});
    return {};
  }

  /// A directory is given last, so that a root without DAC_OVERRIDE does not lock itself out.
  void leave() {
    const Level done = std::move(levels_.back());
    levels_.pop_back();
    if (!done.dir) return;
    if (!levels_.empty() && !levels_.back().dir) note(reopen(levels_.back(), done.dir));
    note(give(done.dir, done.info));
  }

  static Result<> reopen(Level& parent, FdView child) {
    Fd dir = TRY(enter_directory(child, ".."));
    if (FileId::of(TRY(inspect(dir))) != FileId::of(parent.info))
      return failure(EAGAIN, "it was moved meanwhile, so entries above it were missed");
    parent.dir = std::move(dir);
    return {};
  }

  std::string path_;
  const ChownPolicy& policy_;
  Problems& problems_;
  std::optional<uint64_t> mount_;
  /// Stands in for `mount_` where there is none.
  std::set<std::string> mount_points_;
  std::vector<Level> levels_;
};

Result<> refuse_planted_link(const std::string& name, const FileInfo& link, const FileInfo& dir) {
  const OtherWriters around = other_writers_of(dir);
  if (other_writers_of(link).owner || around.owner || (around.shared && (dir.st_mode & S_ISVTX) == 0))
    return failure(ELOOP, "{} is a symbolic link that another user may have planted; give the real path", name);
  return {};
}

}  // namespace

Result<Fd> reach_directory(const std::string& path) {
  auto reached = walk_path(cwd, path, {.check_link = refuse_planted_link});
  if (!reached)
    return reached.error().message.starts_with(path + ':') ? reached.error() : within(path, reached.error());
  if (!S_ISDIR(reached->info.st_mode)) return failure(ENOTDIR, "{}: {} is not a directory", path, reached->name);
  return std::move(reached->file);
}

void Problems::note(std::string_view label, const Result<>& result) {
  if (!result && ++count_ <= most_warnings) report::warning("{}: {}", label, result.error().message);
}

bool Problems::conclude(std::string_view label) const {
  if (count_ > most_warnings) report::warning("{}: {} more problems", label, count_ - most_warnings);
  return count_ == 0;
}

void chown_entry(FdView dir, const std::string& name, const std::string& label, const ChownPolicy& policy,
                 Problems& problems) {
  Walk(label, policy, problems).run(dir, name);
}

bool chown_entry(FdView dir, const std::string& name, const std::string& label, Owner owner, Extent extent) {
  Problems problems;
  chown_entry(dir, name, label, {.owner = owner, .extent = extent}, problems);
  return problems.conclude(label);
}

bool chown_tree(std::string path, Owner owner) {
  // A final slash would make the kernel follow a link.
  while (path.size() > 1 && path.back() == '/') path.pop_back();
  const size_t name_start = path == "/" ? 0 : path.rfind('/') + 1;
  const auto dir = reach_directory(path.substr(0, name_start));
  return report::check(dir) && chown_entry(*dir, path.substr(name_start), path, owner, Extent::tree);
}

}  // namespace senary
