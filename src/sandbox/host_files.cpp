#include "senary/sandbox/host_files.hpp"

#include <algorithm>
#include <cstdio>

#include "senary/sandbox/mounts.hpp"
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

std::string library_directory() { return dir_name(dir_name(own_executable())) + "/lib/senary-sandbox"; }

}  // namespace

std::string find_hosts_file() {
  const std::string path = library_directory() + "/hosts";
  return exists(cwd, path) && path.find(':') == std::string::npos ? path : "";
}

Result<std::vector<Volume>> find_supervisor() {
  const std::string own_directory = dir_name(own_executable());
  const std::string installed = library_directory() + "/command";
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

Result<> check_binds(const Settings& settings, const std::vector<Mount>& mounts) {
  // Other sources may be on the daemon's machine, where this process cannot look.
  std::vector<Volume> known = kept_volumes(settings);
  known.insert(known.end(), settings.volumes.begin(), settings.volumes.end());
  for (const Volume& volume : known) {
    const auto mounts_it = [&](const Mount& mount) { return mount.source == volume.source; };
    if (volume.is_path() && std::any_of(mounts.begin(), mounts.end(), mounts_it) &&
        is_absent(inspect(cwd, volume.source)))
      return failure(ENOENT, "it mounts {}, which no longer exists", volume.source);
  }
  return {};
}

Result<> make_unlinked(const std::string& path, mode_t mode, Strings& made) {
  if (read_link(cwd, path))
    return failure(ELOOP, "{} is a symbolic link; to keep files elsewhere, set TERMINAL_SANDBOX_DIR", path);
  return make_with_parents(path, mode, made);
}

void remove_made(const Strings& made) {
  for (auto path = made.rbegin(); path != made.rend(); ++path) {
    if (std::remove(path->c_str()) != 0 && errno != ENOENT) return;
  }
}

}  // namespace senary::sandbox
