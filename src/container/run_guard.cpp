#include "senary/container/run_guard.hpp"

#include <unistd.h>

#include <algorithm>
#include <map>

#include "senary/account/identity.hpp"
#include "senary/container/originals.hpp"
#include "senary/container/run_directory.hpp"
#include "senary/container/snapshot.hpp"
#include "senary/sys/directory.hpp"
#include "senary/sys/report.hpp"
#include "senary/sys/trust.hpp"

namespace senary::run_guard {
namespace {

constexpr size_t largest_original = size_t{256} << 20U;
constexpr const char* exposure_key = "exposed";
/// Where a service directory's entries go when it is written anew.
constexpr const char* replaced_name = ".replaced";

/// What becomes of the files in an exposed directory that have no original.
enum class Others {
  left,
  /// They hold only state, which root writes in place. So plain files become root's again, and links are removed.
  taken,
  removed,
};

struct Guarded {
  const char* path;
  Others others = Others::left;
  /// The files that have originals. Where the others are removed, all have.
  std::array<std::string_view, 2> files = {};

  bool keeps(std::string_view name) const { return others == Others::removed || name == files[0] || name == files[1]; }
};

constexpr Guarded own_files{.path = "s6", .files = {"workdir"}};
constexpr Guarded variables{.path = container_environment, .others = Others::removed};
constexpr Guarded boot_files{.path = "s6/basedir", .others = Others::taken, .files = {"cmd", "init-pid"}};
constexpr Guarded programs{.path = "s6/basedir/bin", .others = Others::removed};
constexpr Guarded kept_variables{.path = "s6/basedir/env", .others = Others::removed};
constexpr Guarded database{.path = "s6-rc", .others = Others::taken, .files = {"database", "environment"}};

/// Each comes after its parent.
constexpr std::array guarded{own_files,
                             variables,
                             boot_files,
                             programs,
                             kept_variables,
                             Guarded{.path = "s6/cleaned", .others = Others::removed},
                             Guarded{.path = "s6/legacy-services"},
                             database,
                             Guarded{.path = "s6-rc/servicedirs"}};

bool is_exposed(FdView dir, Path path) {
  FileInfo info;
  return fstatat(dir, path, &info, AT_SYMLINK_NOFOLLOW) == 0 &&
         (other_writers_of(info).any() || (S_ISDIR(info.st_mode) && (info.st_mode & S_ISVTX) != 0));
}

bool is_top_exposed() {
  const FileInfo info = inspect(cwd, run_path()).ignoring_error();
  const OtherWriters writers = other_writers_of(info);
  return writers.owner || (writers.shared && (info.st_mode & S_ISVTX) == 0);
}

bool is_inside_exposed() {
  return std::any_of(guarded.begin(), guarded.end(), [](const Guarded& place) {
    const std::string path = run_path(place.path);
    return is_exposed(cwd, path) || std::any_of(place.files.begin(), place.files.end(), [&](std::string_view file) {
             return !file.empty() && is_exposed(cwd, text("{}/{}", path, file));
           });
  });
}

bool is_any_exposed() { return is_top_exposed() || is_inside_exposed(); }

/// A chown or chmod that is under way may have reached a variable and not its directory, or the other way round.
bool is_any_variable_exposed() {
  const Fd dir = open_directory(cwd, run_path(variables.path)).ignoring_error();
  const Strings names = list_directory(dir).ignoring_error();
  return std::any_of(names.begin(), names.end(), [&](const std::string& name) { return is_exposed(dir, name); });
}

Result<std::string> pack_file(FdView dir, const std::string& name) {
  const FileInfo info = TRY(inspect(dir, name, Links::refuse));
  if (!S_ISLNK(info.st_mode) && !S_ISREG(info.st_mode)) return std::string();
  const std::string content =
      TRY(S_ISLNK(info.st_mode) ? read_link(dir, name) : read_file(dir, name, largest_original, Links::refuse));
  return pack_entry({.name = name, .mode = info.st_mode & ~mode_t{S_IWGRP | S_IWOTH}, .content = content});
}

/// Makes the files of a directory its originals, unless it has been exposed. A file that is exposed by itself keeps
/// the original that it has. If it has none, root has just put it there, as by `cp -p` or under a umask of 0.
Result<> remember(const Guarded& place) {
  const std::string path = run_path(place.path);
  const auto is_safe = [&] { return !is_top_exposed() && !is_exposed(cwd, run_path("s6")) && !is_exposed(cwd, path); };
  // The lock keeps another process from restoring the directory between our reading and the second look.
  const Fd locked = TRY(originals::lock());
  const auto dir = open_directory(cwd, path, Links::refuse);
  if (!dir || !is_safe()) return {};
  const std::string former = TRY(originals::read(place.path)).value_or("");
  std::map<std::string_view, SnapshotEntry> former_entries;
  for (const SnapshotEntry& entry : unpack_snapshot(former)) former_entries[entry.name] = entry;
  std::string snapshot;
  for (const auto& name : TRY(list_directory(*dir))) {
    if (!place.keeps(name)) continue;
    const std::string packed = TRY(pack_file(*dir, name));
    snapshot += former_entries.contains(name) && is_exposed(*dir, name) ? pack_entry(former_entries[name]) : packed;
  }
  if (snapshot.empty() || !is_safe() || snapshot == former) return {};
  return originals::replace(place.path, snapshot);
}

/// The user can still make files there, as the script meant, but can no longer replace root's.
Result<> take_top_back() {
  const Fd locked = TRY(originals::lock());
  if (!is_top_exposed()) return {};
  const Fd run = TRY(open_directory(cwd, run_path()));
  const FileInfo info = TRY(inspect(run));
  Owner owner{.uid = 0, .gid = info.st_gid};
  mode_t mode = (info.st_mode & 07777U) | S_ISVTX;
  if (info.st_uid != 0) {
    const Identity user = TRY(identity_of(info.st_uid));
    if (owner.gid == 0) owner.gid = user.gid;
    const bool is_member = !user.name.empty() && std::count(user.groups.begin(), user.groups.end(), owner.gid) != 0;
    mode |= is_member ? S_IRWXG : S_IRWXG | S_IRWXO;
  }
  TRY(set_owner(run, owner, run_path()));
  return set_mode(run, mode, run_path());
}

Result<> take_directory_back(FdView dir, std::string_view name) {
  // The mark comes first where that is possible, so that the directory never looks whole too early.
  best_effort(set_mode(dir, 0755 | S_ISVTX, name));
  TRY(set_owner(dir, {.uid = 0, .gid = 0}, name));
  return set_mode(dir, 0755 | S_ISVTX, name);
}

/// Puts a new file in place of whatever has the name, since a user may hold the old one open.
Result<> rewrite(FdView dir, const SnapshotEntry& entry) {
  const std::string name(entry.name);
  if (S_ISREG(entry.mode) && replace_file(dir, name, entry.content, {.mode = entry.mode & 0777U})) return {};
  TRY(remove_tree(dir, name));
  return write_entry(dir, entry);
}

Result<> settle_other(FdView dir, const Guarded& place, const std::string& name) {
  const FileInfo info = inspect(dir, name, Links::refuse).ignoring_error();
  if (place.keeps(name)) return remove_tree(dir, name);
  if (place.others == Others::left || S_ISDIR(info.st_mode) || info.st_mode == 0) return {};
  if (S_ISLNK(info.st_mode) || (S_ISREG(info.st_mode) && info.st_nlink > 1)) return remove_file(dir, name);
  const bool is_private = !S_ISREG(info.st_mode) || name == "lock" || name == "claims";
  fchownat(dir, name.c_str(), 0, 0, AT_SYMLINK_NOFOLLOW);
  fchmodat(dir, name.c_str(), is_private ? 0600 : 0644, 0);
  return {};
}

/// The parent is root's again by now. Returns the directory, still marked, unless there is to be none.
Result<Fd> restore_directory(const Guarded& place) {
  const std::string path = run_path(place.path);
  const auto snapshot = TRY(originals::read(place.path));
  auto dir = open_directory(cwd, path, Links::refuse);
  if (!dir && !is_transient(dir.error().code)) {
    TRY(remove_file(cwd, path));
    // /init makes the directories at the top at its start, and the others only if it needs them.
    if (!snapshot && dir_name(place.path) != ".") return Fd();
    dir = make_directory(cwd, path, 0755 | S_ISVTX);
  }
  if (!dir) return dir;
  TRY(take_directory_back(*dir, path));
  const bool holds_variables = std::string_view(place.path) == variables.path;
  Strings others = TRY(list_directory(*dir));
  Strings changed;
  for (const SnapshotEntry& entry : unpack_snapshot(snapshot ? *snapshot : std::string_view())) {
    const std::string name(entry.name);
    const auto found = std::lower_bound(others.begin(), others.end(), name);
    if (found != others.end() && *found == name) others.erase(found);
    if (holds_variables && read_file(*dir, name, entry.content.size(), Links::refuse).ignoring_error() != entry.content)
      changed.push_back(name);
    TRY(rewrite(*dir, entry));
  }
  for (const auto& name : others) TRY(settle_other(*dir, place, name));
  if (holds_variables) changed.insert(changed.end(), others.begin(), others.end());
  if (!changed.empty()) {
    report::warning(
        "another user could write to {}, so the changes to {} are undone; set variables in another script "
        "than the one that runs chown or chmod",
        path, quote(join(changed, " ")));
  }
  return dir;
}

Result<> note_exposure() { return was_exposed() ? Result<>() : originals::keep(exposure_key, "1"); }

Result<> restore_all() {
  if (!TRY(originals::find())) return {};
  const bool top_was_exposed = is_top_exposed();
  TRY(take_top_back());
  if (is_inside_exposed()) TRY(note_exposure());
  // If only other directories are exposed, the variables that have been set since the last checkpoint are good.
  best_effort(remember(variables));
  const Fd locked = TRY(originals::lock());
  if (!top_was_exposed && !is_inside_exposed() && !is_any_variable_exposed()) return {};
  std::array<Fd, guarded.size()> marked;
  for (size_t index = 0; index < guarded.size(); ++index) marked[index] = TRY(restore_directory(guarded[index]));
  for (const Fd& dir : marked) {
    if (dir) TRY(set_mode(dir, 0755, run_path()));
  }
  report::info("took root's state in {} back, since another user could change it", run_path());
  return {};
}

Result<> restore_if(bool exposed) {
  const auto restored = exposed ? restore_all() : Result<>();
  if (restored) return {};
  return failure(EAGAIN, "another user can change root's state in {}, and it cannot be taken back: {}", run_path(),
                 restored.error().message);
}

/// An inode's number may be used again, so the name belongs to the key.
Result<std::string> service_key(FdView dir, const std::string& name) {
  const FileInfo info = TRY(inspect(dir));
  return text("{}:{}:{}", info.st_dev, info.st_ino, name);
}

/// Moves away what a user could have changed, so that a running script is out of reach and no data is lost.
/// The supervisor's own directories stay, as does the logger, which is restored by itself.
Result<> set_entries_aside(FdView dir) {
  TRY(remove_tree(dir, replaced_name));
  const Strings names = TRY(list_directory(dir));
  const Fd aside = TRY(make_directory(dir, replaced_name, 0700));
  for (const auto& name : names) {
    const mode_t type = inspect(dir, name, Links::refuse).ignoring_error().st_mode;
    if (name == "down" ? S_ISREG(type) : S_ISDIR(type) && (name == "supervise" || name == "event" || name == "log"))
      continue;
    if (renameat(dir, name.c_str(), aside.get(), name.c_str()) != 0) return os_error("move {}", name);
  }
  return {};
}

void warn_if_edit_is_undone(FdView dir, const std::string& service, const SnapshotEntry& original) {
  const ServiceFile* file = find_service_file(original.name);
  if (file == nullptr || !decides_identity(*file) || !S_ISREG(original.mode)) return;
  const std::string replaced = text("{}/{}", replaced_name, original.name);
  if (read_file(dir, replaced, original.content.size(), Links::refuse).ignoring_error() == original.content) return;
  report::warning("another user could change the service {}, so the edits to its {} are undone; they are in {}",
                  service, original.name, replaced);
}

}  // namespace

Result<> begin() {
  // A run directory that /init could not make root's at the start will not become so later.
  if (geteuid() != 0 || is_any_exposed()) return {};
  TRY(originals::create());
  for (const Guarded& place : {own_files, variables, boot_files, programs, kept_variables}) TRY(remember(place));
  return {};
}

Result<> restore() { return restore_if(geteuid() == 0 && is_any_exposed()); }

Result<> restore_variable_directory() {
  const auto is_open = [](const Guarded& place) { return is_exposed(cwd, run_path(place.path)); };
  return restore_if(geteuid() == 0 && (is_top_exposed() || is_open(own_files) || is_open(variables)));
}

Result<> restore_if_guarding() { return originals::descriptor() < 0 ? Result<>() : restore(); }

Result<> restore_variables() { return restore_if(geteuid() == 0 && (is_any_exposed() || is_any_variable_exposed())); }

Result<> checkpoint() {
  TRY(restore_variables());
  return originals::descriptor() < 0 ? Result<>() : remember(variables);
}

Result<> remember_database() { return originals::find().ignoring_error() ? remember(database) : Result<>(); }

bool was_exposed() { return originals::has(exposure_key).value_or(true); }

Result<> install_service(FdView dir, const std::string& name, mode_t mode, std::string_view snapshot) {
  // A client without /proc cannot find the originals. The service is then judged like any other.
  best_effort(originals::find());
  TRY(originals::keep(TRY(service_key(dir, name)), pack_entry({.name = name, .mode = mode, .content = snapshot})));
  for (const SnapshotEntry& entry : unpack_snapshot(snapshot)) TRY(write_entry(dir, entry));
  return mode == 0755 ? Result<>() : set_mode(dir, mode, name);
}

Result<std::string> original_of(FdView dir, const std::string& name) {
  best_effort(originals::find());
  const std::string packed = TRY(originals::read(TRY(service_key(dir, name)))).value_or("");
  return packed.empty() ? "" : std::string(unpack_snapshot(packed).at(0).content);
}

Result<> forget_service(FdView dir, const std::string& name) {
  best_effort(originals::find());
  return originals::replace(TRY(service_key(dir, name)), "");
}

Result<bool> is_installed(FdView dir, const std::string& name) {
  return originals::descriptor() < 0 ? false : originals::has(TRY(service_key(dir, name)));
}

Result<bool> restore_service(FdView dir, const std::string& name) {
  const auto is_exposed_script = [&](const ServiceFile& file) {
    return decides_identity(file) && is_exposed(dir, file.name);
  };
  if (!is_exposed(dir, ".") && std::none_of(service_files.begin(), service_files.end(), is_exposed_script))
    return false;
  const auto restored = [&]() -> Result<> {
    const std::string packed = TRY(originals::read(TRY(service_key(dir, name)))).value_or("");
    if (packed.empty()) return failure(ENOENT, "it has no original");
    const SnapshotEntry original = unpack_snapshot(packed).at(0);
    TRY(note_exposure());
    TRY(take_directory_back(dir, name));
    TRY(set_entries_aside(dir));
    for (const SnapshotEntry& entry : unpack_snapshot(original.content)) {
      if (entry.name != "down") TRY(write_entry(dir, entry));
      warn_if_edit_is_undone(dir, name, entry);
    }
    return set_mode(dir, original.mode, name);
  }();
  if (restored) return true;
  return failure(EAGAIN, "another user can change its directory, which cannot be taken back: {}",
                 restored.error().message);
}

}  // namespace senary::run_guard
