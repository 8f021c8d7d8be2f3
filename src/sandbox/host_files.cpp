#include "senary/sandbox/host_files.hpp"

#include <unistd.h>

#include <algorithm>

#include "senary/sys/directory.hpp"
#include "senary/sys/exec.hpp"
#include "senary/sys/report.hpp"

namespace senary::sandbox {
namespace {

Result<> make_with_parents(const std::string& path, mode_t mode, Strings& made) {
  if (is_directory(cwd, path)) return {};
  TRY(make_with_parents(dir_name(path), 0755, made));
  const auto dir = make_directory(cwd, path, mode);
  if (dir) made.push_back(path);
  if (dir || is_directory(cwd, path)) return {};
  return dir.failed_with(EEXIST) ? failure(ENOTDIR, "{} is not a directory", path) : dir.error();
}

/// A container that had a parent directory mounted could have left a link, to have its target mounted next time.
Result<> make_unlinked(const std::string& path, mode_t mode, Strings& made) {
  if (read_link(cwd, path))
    return failure(ELOOP, "{} is a symbolic link; to keep files elsewhere, set TERMINAL_SANDBOX_DIR", path);
  return make_with_parents(path, mode, made);
}

}  // namespace

Result<std::vector<Volume>> find_supervisor() {
  const std::string own_directory = dir_name(own_executable());
  const std::string installed = dir_name(own_directory) + "/lib/senary-sandbox/command";
  const auto found = find_program("senary", text("{}:{}:{}", installed, own_directory, variable("PATH")));
  if (!found) return failure(ENOENT, "--supervised needs senary, which is neither in {} nor on PATH", installed);
  const std::string executable = TRY(real_path(*found));
  const std::string directory = dir_name(executable);
  if (base_name(directory) == "command" && exists(cwd, directory + "/with-contenv"))
    return std::vector<Volume>{{directory, "/command", "ro"}};
  report::warning("{} is not installed with its links, so the container has 'senary s6-svc' but no 's6-svc'",
                  executable);
  return std::vector<Volume>{{executable, mounted_senary, "ro"}};
}

Result<> check_sources(const Settings& settings) {
  for (const Volume& volume : settings.volumes) {
    // One that we may not look at can still be within the daemon's reach.
    const auto source = volume.is_path() ? inspect(cwd, volume.source) : FileInfo();
    if (is_absent(source))
      return failure(ENOENT, "unable to mount {} on {}: it does not exist", volume.source, volume.destination);
  }
  return {};
}

Result<> check_binds(const Settings& settings, const Strings& binds) {
  // Other sources may be on the daemon's machine, where this process cannot look.
  std::vector<Volume> known = kept_volumes(settings);
  known.insert(known.end(), settings.volumes.begin(), settings.volumes.end());
  for (const Volume& volume : known) {
    const auto mounts_it = [&](const std::string& bind) { return bind.starts_with(volume.source + ':'); };
    if (volume.is_path() && std::any_of(binds.begin(), binds.end(), mounts_it) &&
        is_absent(inspect(cwd, volume.source)))
      return failure(ENOENT, "it mounts {}, which no longer exists", volume.source);
  }
  return {};
}

Result<> make_kept_directories(const Settings& settings, Strings& made) {
  for (const Volume& volume : kept_volumes(settings)) {
    // The container's root can leave setuid programs in there, which other users of the host must not reach.
    TRY(make_unlinked(settings.kept_files, 0700, made));
    TRY(make_unlinked(volume.source, 0755, made));
  }
  return {};
}

void remove_directories(const Strings& made) {
  for (auto path = made.rbegin(); path != made.rend(); ++path) rmdir(path->c_str());
}

}  // namespace senary::sandbox
