#include "senary/hermes/volume.hpp"

#include "senary/account/acting_as.hpp"
#include "senary/account/owning.hpp"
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

void repair_volume(const std::string& home, const Identity& user) {
  if (home == "/") return report::warning("the home is /, which is not given to {}; set HERMES_HOME", user.label());
  const auto dir = open_home(home);
  if (!report::check(dir)) return;
  const FileInfo info = inspect(*dir).ignoring_error();
  const bool is_wrong = info.st_uid != user.uid || info.st_gid != user.gid;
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
