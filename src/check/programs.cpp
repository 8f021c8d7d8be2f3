#include "senary/check/programs.hpp"

#include "senary/check/word.hpp"
#include "senary/sys/environment.hpp"

namespace senary::check {
namespace {

constexpr size_t most_directories = 64;
constexpr std::string_view docker_path = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

bool has(const Strings& items, std::string_view item) {
  return std::find(items.begin(), items.end(), item) != items.end();
}

}  // namespace

bool is_overlay_program(std::string_view program) {
  const std::string_view name = base_name(program);
  return program.starts_with("/command/") || program.starts_with("/package/") || program.starts_with("/run/s6/") ||
         name.starts_with("s6-") ||
         is_listed(name, "execlineb export-array logutil-newfifo rngseed seekablepipe ucspilogd with-contenv");
}

Programs::Programs(const Image& image, Strings own) : image_(image), path_{"/command"} {
  if (!image.find("/command/senary")) assumed_ = std::move(own);
  extend_path(docker_path);
  // What the image's own PATH names first is found first.
  const Strings inherited = split(variable("PATH"), ":");
  path_.insert(path_.begin() + 1, inherited.begin(), inherited.end());
}

bool Programs::is_program(const std::string& path) const {
  const auto file = image_.find(path);
  const std::string dir = dir_name(path);
  const std::string_view name = base_name(path);
  // In an image that still has s6-overlay, the programs that senary lacks will go.
  const bool will_go = file && !assumed_.empty() && file->path.starts_with("/package/admin/") &&
                       dir_name(file->path).ends_with("/command") && !has(assumed_, name);
  if (file) return file->is_regular() && !will_go;
  if (dir == "/run/s6/basedir/bin" || dir == "/var/run/s6/basedir/bin")
    return is_listed(name, "halt poweroff reboot shutdown");
  if (!has(assumed_, name)) return false;
  if (dir == "/usr/bin") return is_listed(name, "logutil-service printcontenv senary with-contenv with-retries");
  return dir == "/command" || (dir.starts_with("/package/admin/") && dir.ends_with("/command"));
}

std::optional<std::string> Programs::find(const std::string& program) {
  const auto [known, is_new] = found_.try_emplace(program);
  std::string& found = known->second;
  if (is_new && program.starts_with('/')) {
    if (is_program(program)) found = program;
  } else if (is_new) {
    for (const auto& dir : path_) {
      const std::string path = text("{}/{}", dir, program);
      if (!dir.starts_with('/') || !is_program(path)) continue;
      if (found.empty() || can_run(path)) found = path;
      if (can_run(path)) break;
    }
  }
  return found.empty() ? std::nullopt : std::optional(found);
}

bool Programs::can_run(const std::string& path) const {
  const auto file = image_.find(path);
  return !file || file->is_executable();
}

bool Programs::is_on_image_path(const std::string& name) const {
  return std::any_of(path_.begin() + 1, path_.end(),
                     [&](const std::string& dir) { return is_program(dir + '/' + name); });
}

bool Programs::may_be_on_volume(const std::string& program) const {
  const Strings dirs = program.starts_with('/') ? Strings{dir_name(program)} : path_;
  return std::any_of(dirs.begin(), dirs.end(), [&](const std::string& dir) {
    const Strings steps = split(dir, "/");
    const bool is_system =
        steps.empty() || (is_listed(steps[0], "bin command lib package sbin usr") && !dir.starts_with("/usr/src/"));
    return !is_system && image_.entries(dir).empty();
  });
}

void Programs::extend_path(std::string_view directories) {
  for (auto& dir : split(directories, ":")) {
    if (path_.size() >= most_directories || !dir.starts_with('/') || has(path_, dir)) continue;
    path_.push_back(std::move(dir));
    found_.clear();
  }
}

std::string Programs::remedy(const std::string& program) {
  const std::string name(base_name(program));
  const std::string dir = dir_name(program);
  const auto elsewhere = find(name);
  if (!elsewhere) {
    return is_overlay_program(program) ? "use a standard tool instead, or install a package that has it"
                                       : "install it or correct the name, unless a volume provides it";
  }
  if (!elsewhere->starts_with("/command/") || (dir != "/usr/bin" && dir != "/bin")) return "call it as " + *elsewhere;
  const auto bin = image_.find(dir);
  if (bin && dir == "/bin" && bin->path != "/usr/bin")
    return text("call it as {}; the symlinks tarball would add only /usr/bin/{}", *elsewhere, name);
  return "add senary's symlinks tarball, or call it as " + *elsewhere;
}

}  // namespace senary::check
