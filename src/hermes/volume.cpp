#include "senary/hermes/volume.hpp"

#include "senary/account/acting_as.hpp"
#include "senary/account/owning.hpp"
#include "senary/hermes/profiles.hpp"
#include "senary/sys/directory.hpp"
#include "senary/sys/report.hpp"

namespace senary::hermes {
namespace {

constexpr std::array directories{"cron",  "sessions", "logs",      "hooks", "memories", "skills",
                                 "skins", "plans",    "workspace", "home",  "profiles"};
constexpr std::array files{"auth.json",          "config.yaml",         ".env",
                           "gateway_state.json", ".senary-gateway.env", ".senary-gateway.lock"};
/// Hermes makes these when it needs them.
constexpr std::array optional_directories{"pairing", "lazy-packages", "state"};

/// The uid and gid of `hermes` in Hermes's image.
constexpr uid_t image_id = 10000;
/// Holds the ids that all files have gone along to. It is in the container's own root, and so lasts as long as the edit
/// of /etc/passwd does.
constexpr const char* record = "/var/lib/senary/hermes-remapped";

/// The home comes last, so that its owner tells of an unfinished change until the end.
void hand_over(const std::string& home, const Identity& user, const ChownPolicy& policy, Problems& problems) {
  for (const std::string& top :
       user.home == home || !user.home.starts_with('/') ? Strings{home} : Strings{user.home, home}) {
    const auto dir = reach_directory(top);
    if (dir && real_path(top).value_or(top) != "/") chown_entry(*dir, ".", top, policy, problems);
    if (!dir && !is_absent(dir)) problems.note(top, dir.error());
  }
}

/// The ids that an earlier container, with another HERMES_UID or HERMES_GID, has left the home to.
std::optional<FormerIds> ids_of_earlier_container(const std::string& home, const Identity& user) {
  const FileInfo top = inspect(cwd, home).ignoring_error();
  const auto log = inspect(cwd, text("{}/logs/{}", home, boot_log));
  if (top.st_uid == 0 || (top.st_uid == user.uid && top.st_gid == user.gid) || !log) return std::nullopt;
  if (log->st_uid != top.st_uid && log->st_uid != user.uid) return std::nullopt;
  return FormerIds{{top.st_uid}, {top.st_gid}};
}

Result<Fd> open_home(const std::string& home) {
  auto dir = reach_directory(home);
  if (!dir.failed_with(ENOENT) || home == "/") return dir;
  const auto made = make_directory(TRY(open_home(dir_name(home))), std::string(base_name(home)), 0755);
  if (!made) return within(dir_name(home), made.error());
  return reach_directory(home);
}

/// Returns the names made. One warning is enough, since the cause is the home's.
Strings make_missing(FdView dir, const std::string& home) {
  Strings made;
  bool warned = false;
  for (const char* name : directories) {
    if (exists(dir, name, Links::refuse)) continue;
    if (const auto result = make_directory(dir, name, 0755)) {
      made.emplace_back(name);
    } else if (!std::exchange(warned, true)) {
      report::warning("{}: {}; mount a volume there that the service user can write", home, result.error().message);
    }
  }
  return made;
}

}  // namespace

void make_volume_directories(const std::string& home) {
  if (const auto dir = open_home(home); report::check(dir)) make_missing(*dir, home);
}

void take_files_along(const std::string& home, const Identity& user, const Identity& before) {
  const std::string ids = text("{}:{}\n", user.uid, user.gid);
  const bool has_moved = before.uid != user.uid || before.gid != user.gid;
  const bool is_image_id = user.uid == image_id && user.gid == image_id;
  ChownPolicy policy{.owner = {user.uid, user.gid}, .extent = Extent::tree};
  const auto earlier = ids_of_earlier_container(home, user);
  Problems problems;
  if (has_moved || (!is_image_id && read_file(cwd, record, 64).ignoring_error() != ids)) {
    // Once /etc/passwd has been edited, only the image's ids are left to go by.
    policy.former = has_moved ? FormerIds{{before.uid}, {before.gid}} : FormerIds{{image_id}, {image_id}};
    policy.former->uids.erase(0);
    policy.former->gids.erase(0);
    policy.enters_mounts = true;
    best_effort(remove_file(cwd, record));
    hand_over(home, user, policy, problems);
  }
  if (earlier && ids_of_earlier_container(home, user)) {
    policy.former = earlier;
    // That uid is a user's of the host too, whose projects may be mounted here.
    policy.enters_mounts = false;
    hand_over(home, user, policy, problems);
  }
  if (!problems.conclude(home) || !policy.former || !make_directories(cwd, dir_name(record))) return;
  best_effort(replace_file(cwd, record, ids));
}

void repair_volume(const std::string& home, const Identity& user) {
  if (home == "/") return report::warning("the home is /, which is not given to {}; set HERMES_HOME", user.label());
  const auto dir = open_home(home);
  if (!report::check(dir)) return;
  const FileInfo info = inspect(*dir).ignoring_error();
  const bool is_wrong = info.st_uid != user.uid;
  const auto give = [&](const std::string& name, Extent extent) {
    if (exists(*dir, name, Links::refuse)) chown_entry(*dir, name, home + '/' + name, {user.uid, user.gid}, extent);
  };

  Strings made;
  {
    // Root may have no rights in the user's home, as on NFS.
    const auto rights = is_wrong ? Result<ActingAs>() : ActingAs::user(user);
    made = make_missing(*dir, home);
  }
  for (const auto& name : made) give(name, Extent::entry);
  for (const std::string name : directories) {
    if (is_wrong || name == "profiles" || name == "logs") give(name, Extent::tree);
  }
  for (const char* name : optional_directories) {
    if (is_wrong) give(name, Extent::tree);
  }
  give(".senary", Extent::tree);
  for (const char* name : files) give(name, Extent::entry);
  // Last, so that the next boot takes up a repair that was interrupted.
  chown_entry(*dir, ".", home, {user.uid, user.gid}, Extent::entry);
}

}  // namespace senary::hermes
