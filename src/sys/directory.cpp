#include "senary/sys/directory.hpp"

#include <dirent.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cstddef>
#include <cstring>

#include "senary/sys/trust.hpp"

namespace senary {
namespace {

constexpr int deepest_tree = 256;

Result<> remove_entry(FdView dir, const std::string& name, int depth) {
  if (unlinkat(dir, name.c_str(), 0) == 0 || errno == ENOENT) return {};
  if (errno != EISDIR && errno != EPERM && errno != EACCES) return os_error("remove {}", name);
  if (depth > deepest_tree) return failure(ELOOP, "{} is nested more than {} deep", name, deepest_tree);
  const Error refusal = os_error("remove {}", name);
  // A supervisor may add a file between the listing and the rmdir.
  for (int attempt = 0; attempt < 3; ++attempt) {
    if (unlinkat(dir, name.c_str(), AT_REMOVEDIR) == 0 || errno == ENOENT) return {};
    const auto inner = open_directory(dir, name, Links::refuse);
    if (inner.failed_with(ENOENT)) return {};
    if (!inner) return inner.failed_with(ENOTDIR) ? refusal : inner.error();
    for (const auto& entry : TRY(list_directory(*inner))) {
      if (auto removed = remove_entry(*inner, entry, depth + 1); !removed) return within(name, removed.error());
    }
  }
  if (unlinkat(dir, name.c_str(), AT_REMOVEDIR) != 0 && errno != ENOENT) return os_error("remove {}", name);
  return {};
}

}  // namespace

Result<Fd> open_directory(FdView dir, Path path, Links links) {
  if (links == Links::follow) return open_at(dir, path, O_RDONLY | O_DIRECTORY);
  // gVisor follows a link despite O_NOFOLLOW if O_DIRECTORY is set, except with O_PATH.
  const char* name = path;
  auto opened = open_at(TRY(enter_directory(dir, path, links)), ".", O_RDONLY | O_DIRECTORY);
  return opened ? std::move(opened) : describe_errno(opened.error().code, "open {}", fmt::make_format_args(name));
}

Result<Fd> enter_directory(FdView dir, Path path, Links links) {
  return open_at(dir, path, O_PATH | O_DIRECTORY | (links == Links::refuse ? O_NOFOLLOW : 0));
}

Result<Fd> make_directory(FdView dir, Path path, mode_t mode) {
  // The caller's umask could take away the rights that opening it needs.
  const mode_t mask = umask(022);
  // The usual modes are right at once, so that a kill leaves no directory that others cannot read.
  const int outcome = mkdirat(dir, path, (mode & 0755U) | 0700U);
  umask(mask);
  if (outcome != 0) return os_error("create the directory {}", path.c_str());
  auto made = open_directory(dir, path, Links::refuse);
  if (made) {
    if (auto changed = set_mode(*made, mode, path.c_str()); !changed) made = changed.error();
  }
  if (!made) unlinkat(dir, path, AT_REMOVEDIR);
  return made;
}

Result<> make_directories(FdView dir, const std::string& path, mode_t mode) {
  if (is_directory(dir, path)) return {};
  if (const std::string parent = dir_name(path); parent != path) TRY(make_directories(dir, parent, mode));
  const auto made = make_directory(dir, path, mode);
  if (made || is_directory(dir, path)) return {};
  return made.failed_with(EEXIST) ? failure(ENOTDIR, "{} is not a directory", path) : made.error();
}

Result<const char*> DirectoryReader::next() {
  for (;;) {
    if (position_ == size_) {
      const long count = syscall(SYS_getdents64, int{dir_}, buffer_.data(), buffer_.size());
      if (count < 0 && errno == EINTR) continue;
      if (count < 0) return os_error("list a directory");
      if (count == 0) return Result<const char*>(nullptr);
      position_ = 0;
      size_ = static_cast<size_t>(count);
    }
    const char* record = buffer_.data() + position_;
    uint16_t length = 0;
    std::memcpy(&length, record + offsetof(dirent, d_reclen), sizeof length);
    position_ += length;
    const char* name = record + offsetof(dirent, d_name);
    if (std::strcmp(name, ".") != 0 && std::strcmp(name, "..") != 0) return name;
  }
}

Result<Strings> list_directory(FdView dir, Path path) {
  const Fd listed = TRY(open_directory(dir, path));
  DirectoryReader reader(listed);
  Strings names;
  for (;;) {
    const auto name = reader.next();
    if (!name) return within(path.c_str(), name.error());
    if (*name == nullptr) break;
    names.emplace_back(*name);
  }
  std::sort(names.begin(), names.end());
  return names;
}

Result<Strings> list_visible(FdView dir, Path path) {
  auto names = list_directory(dir, path);
  if (names.failed_with(ENOENT)) return Strings();
  if (names) std::erase_if(*names, [](const std::string& name) { return name[0] == '.'; });
  return names;
}

bool is_removed(FdView dir) {
  // The link count will not do: overlayfs keeps reporting that of the lower layer.
  char nothing = 0;
  if (syscall(SYS_getdents64, int{dir}, &nothing, 0) == 0) return false;
  if (errno == ENOENT || errno == ESTALE) return true;
  // gVisor goes on listing a removed directory, but marks its name in /proc. A live one may have such a name too.
  const std::string name = read_link(cwd, text("/proc/self/fd/{}", int{dir})).ignoring_error();
  if (!name.ends_with(" (deleted)") || !is_absent(inspect(cwd, name))) return false;
  const auto info = inspect(dir);
  return info && (info->st_nlink == 0 || is_on_9p(dir));
}

Result<> remove_tree(FdView dir, const std::string& name) { return remove_entry(dir, name, 0); }

}  // namespace senary
