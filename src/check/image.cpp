#include "senary/check/image.hpp"

#include <linux/openat2.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

#include "senary/sys/directory.hpp"
#include "senary/sys/environment.hpp"

namespace senary::check {

Result<Image> Image::open(const std::string& root) {
  Image image;
  image.root_ = TRY(enter_directory(cwd, root));
  image.prefix_ = root.substr(0, root.find_last_not_of('/') + 1);
  return image;
}

Result<Fd> Image::open_inside(const std::string& path, int flags) const {
  open_how how{static_cast<uint64_t>(flags | O_CLOEXEC), 0, RESOLVE_IN_ROOT};
  Fd file(static_cast<int>(syscall(SYS_openat2, root_.get(), path.c_str(), &how, sizeof how)));
  if (file) return file;
  // Before Linux 5.6, and under some seccomp profiles, an absolute link leads out of the image.
  return errno == ENOSYS || errno == EPERM ? open_at(cwd, outer(path), flags) : os_error("open {}", path);
}

Result<FileInfo> Image::inspect(const std::string& path) const {
  return senary::inspect(TRY(open_inside(path, O_PATH)));
}

std::string Image::read(const std::string& path) const {
  if (!S_ISREG(inspect(path).ignoring_error().st_mode)) return "";
  const auto file = open_inside(path, O_RDONLY | O_NONBLOCK);
  return file ? read_all(*file, size_t{1} << 20U, path).value_or("") : "";
}

bool Image::is_own(const std::string& path) const {
  const std::string dir = dir_name(path);
  const std::string name(base_name(path));
  if (dir == "/usr/bin") return name == "with-contenv" || name == "senary";
  const bool is_program =
      name == "senary" || std::find(own_programs.begin(), own_programs.end(), name) != own_programs.end();
  return is_program && (dir == "/command" || dir == "/package/admin/s6/command" || dir == "/run/s6/basedir/bin");
}

std::optional<std::string> Image::find_program(const std::string& name) const {
  Strings candidates{name};
  if (name.find('/') == std::string::npos) {
    candidates =
        split(text("/command:{}:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", variable("PATH")), ":");
    for (auto& path : candidates) path += '/' + name;
  }
  for (const auto& path : candidates) {
    if (is_own(path) || S_ISREG(inspect(path).ignoring_error().st_mode)) return path;
  }
  return std::nullopt;
}

}  // namespace senary::check
