#include "senary/account/kept_groups.hpp"

#include "senary/account/database.hpp"
#include "senary/sys/directory.hpp"
#include "senary/sys/environment.hpp"
#include "senary/sys/lock.hpp"

namespace senary {
namespace {

constexpr const char* directory = "senary-groups";
/// Lines of USER:GID:PATH.
constexpr const char* record = "members";

struct Membership {
  std::string user;
  gid_t gid = 0;
  std::string path;
};

/// Stricter than `other_writers_of`, which also trusts the caller and group 0.
bool is_roots_alone(FdView file) {
  const auto info = inspect(file);
  return info && info->st_uid == 0 && (info->st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

/// No link is followed, because anyone may be able to write to the directory that SENARY_RUN_DIR names.
Fd open_trusted_directory() {
  Fd dir = open_directory(cwd, run_path(directory), Links::refuse).ignoring_error();
  return dir && is_roots_alone(dir) ? std::move(dir) : Fd();
}

std::vector<Membership> current_memberships(FdView dir) {
  std::vector<Membership> all;
  const auto file = open_regular(dir, record, O_RDONLY, Links::refuse);
  if (!file || !is_roots_alone(*file)) return all;
  for (const auto& line : split(read_all(*file, size_t{1} << 20U, record).ignoring_error(), "\n")) {
    const size_t first = line.find(':');
    const size_t second = line.find(":/");
    if (second == std::string::npos || second == first) continue;
    const gid_t gid = parse_id(line.substr(first + 1, second - first - 1)).value_or(0);
    const std::string path = line.substr(second + 1);
    if (gid != 0 && inspect(cwd, path).ignoring_error().st_gid == gid)
      all.push_back({line.substr(0, first), gid, path});
  }
  return all;
}

Result<Fd> claim_directory() {
  if (Fd dir = open_trusted_directory()) return dir;
  const std::string path = run_path(directory);
  TRY(make_directories(cwd, run_path()));
  TRY(remove_tree(TRY(open_directory(cwd, run_path())), directory));
  TRY(make_directory(cwd, path, 0755));
  if (Fd dir = open_trusted_directory()) return dir;
  return failure(EPERM, "{} is not root's alone", path);
}

}  // namespace

Result<> keep_membership(const std::string& user, gid_t gid, const std::string& path) {
  const std::string resolved = TRY(real_path(path));
  if (resolved.find('\n') != std::string::npos) return failure(EINVAL, "{} has a line break in it", quote(resolved));
  const Fd dir = TRY(claim_directory());
  // Anyone who can read the directory can hold this lock, so the boot does not depend on getting it.
  best_effort(lock_directory(dir, now() + 1s, directory));
  std::string content = text("{}:{}:{}\n", user, gid, resolved);
  for (const auto& one : current_memberships(dir)) {
    if (one.user != user || one.path != resolved) content += text("{}:{}:{}\n", one.user, one.gid, one.path);
  }
  return replace_file(dir, record, content);
}

std::vector<gid_t> kept_groups(std::string_view user) {
  std::vector<gid_t> groups;
  if (const Fd dir = open_trusted_directory()) {
    for (const auto& one : current_memberships(dir)) {
      if (one.user == user) groups.push_back(one.gid);
    }
  }
  return groups;
}

}  // namespace senary
