#include "senary/sys/files.hpp"

#include <sys/auxv.h>
#include <sys/random.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <cstdio>
#include <cstdlib>

#include "senary/sys/clock.hpp"
#include "senary/sys/lock.hpp"
#include "senary/sys/strings.hpp"
#include "senary/sys/trust.hpp"

namespace senary {
namespace {

int link_flag(Links links) { return links == Links::refuse ? O_NOFOLLOW : 0; }

Error wrong_kind(Path path, const char* kind) { return failure(EINVAL, "{} is not {}", path.c_str(), kind); }

/// Many callers take a failed look for an absent file, so a moment's lack of kernel memory is waited out.
bool look_at(FdView dir, Path path, FileInfo& info, Links links) {
  for (int retries = 3;; --retries) {
    if (fstatat(dir, path, &info, links == Links::refuse ? AT_SYMLINK_NOFOLLOW : 0) == 0) return true;
    if ((errno != ENOMEM && errno != EINTR) || retries == 0) return false;
    sleep_until(now() + 1ms);
  }
}

Result<> fill_new_file(FdView dir, Path path, std::string_view content, const Replacement& how) {
  const Fd file = TRY(open_at(dir, path, O_WRONLY | O_CREAT | O_EXCL, how.mode & 0777U));
  auto filled = [&]() -> Result<> {
    if (how.owner) TRY(set_owner(file, *how.owner, path.c_str()));
    TRY(set_mode(file, how.mode, path.c_str()));
    TRY(write_all(file, content, path.c_str()));
    if (how.durable && fsync(file.get()) != 0) return os_error("sync {}", path.c_str());
    return {};
  }();
  if (!filled) unlinkat(dir, path, 0);
  return filled;
}

}  // namespace

Result<FileInfo> inspect(FdView fd) {
  FileInfo info{};
  if (fstat(fd, &info) != 0) return os_error("inspect an open file");
  return info;
}

Result<FileInfo> inspect(FdView dir, Path path, Links links) {
  FileInfo info{};
  if (!look_at(dir, path, info, links)) return os_error("inspect {}", path.c_str());
  return info;
}

bool exists(FdView dir, Path path, Links links) {
  FileInfo info;
  return look_at(dir, path, info, links);
}

bool is_directory(FdView dir, Path path) {
  FileInfo info;
  return look_at(dir, path, info, Links::follow) && S_ISDIR(info.st_mode);
}

Result<Fd> open_regular(FdView dir, Path path, int flags, Links links, mode_t mode) {
  auto file = open_at(dir, path, flags | O_NONBLOCK | link_flag(links), mode);
  if (file.failed_with(ELOOP) && links == Links::refuse) return failure(ELOOP, "{} is a symbolic link", path.c_str());
  if (!file) return file;
  const FileInfo info = TRY(inspect(*file));
  if (!S_ISREG(info.st_mode)) return wrong_kind(path, "a regular file");
  if (HeldLock::close_if_held(*file, FileId::of(info)))
    return failure(EBUSY, "{} is a lock that this process holds", path.c_str());
  return file;
}

Result<Fd> open_fifo(FdView dir, Path path, int flags, Links links) {
  auto fifo = open_at(dir, path, flags | O_NONBLOCK | link_flag(links));
  if (fifo.failed_with(ELOOP) || fifo.failed_with(EISDIR)) return wrong_kind(path, "a FIFO");
  if (fifo) {
    const FileInfo info = TRY(inspect(*fifo));
    if (!S_ISFIFO(info.st_mode)) return wrong_kind(path, "a FIFO");
    if (has_second_name(*fifo, info)) return wrong_kind(path, "a FIFO of its own: it has a second hard link");
  }
  return fifo;
}

Result<std::string> read_file(FdView dir, Path path, size_t most, Links links) {
  return read_all(TRY(open_regular(dir, path, O_RDONLY, links)), most, path.c_str());
}

Result<> create_file(FdView dir, Path path, std::string_view content, mode_t mode) {
  return fill_new_file(dir, path, content, {.mode = mode});
}

Result<> touch(FdView dir, Path path) {
  const auto made = create_file(dir, path, "", 0644);
  return made.failed_with(EEXIST) ? Result<>() : made;
}

Result<> replace_file(FdView dir, const std::string& name, std::string_view content, const Replacement& how) {
  const std::string temporary = name + ".new";
  auto written = fill_new_file(dir, temporary, content, how);
  if (written.failed_with(EEXIST)) {
    TRY(remove_file(dir, temporary));
    written = fill_new_file(dir, temporary, content, how);
  }
  TRY(written);
  if (auto renamed = rename_at(dir, temporary, name); !renamed) {
    unlinkat(dir, temporary.c_str(), 0);
    return renamed;
  }
  // The rename has happened, so a directory that cannot be synced is no failure to replace.
  if (how.durable) {
    if (const auto readable = open_at(dir, ".", O_RDONLY | O_DIRECTORY)) fsync(readable->get());
  }
  return {};
}

Result<> remove_file(FdView dir, Path path) {
  if (unlinkat(dir, path, 0) != 0 && errno != ENOENT) return os_error("remove {}", path.c_str());
  return {};
}

Result<> rename_at(FdView dir, Path from, Path to) {
  if (renameat(dir, from, dir, to) != 0) return os_error("rename {} to {}", from.c_str(), to.c_str());
  return {};
}

Result<> rename_directory(FdView dir, Path from, Path to) {
  const auto renamed = rename_at(dir, from, to);
  return renamed.failed_with(ENOTEMPTY) ? Error{EEXIST, renamed.error().message} : renamed;
}

Result<> make_link(Path target, FdView dir, Path path) {
  if (symlinkat(target, dir, path) != 0) return os_error("link {} to {}", path.c_str(), target.c_str());
  return {};
}

Result<std::string> read_link(FdView dir, Path path) {
  std::array<char, PATH_MAX> target;
  const ssize_t length = readlinkat(dir, path, target.data(), target.size());
  if (length < 0) return os_error("read the link {}", path.c_str());
  return std::string(target.data(), static_cast<size_t>(length));
}

Result<std::string> real_path(Path path) {
  std::array<char, PATH_MAX> resolved;
  if (realpath(path, resolved.data()) == nullptr) return os_error("find {}", path.c_str());
  return std::string(resolved.data());
}

Result<> set_mode(FdView fd, mode_t mode, std::string_view name) {
  if (fchmod(fd, mode) == 0) return {};
  if (errno == EBADF && chmod(text("/proc/self/fd/{}", int{fd}).c_str(), mode) == 0) return {};
  return os_error("set the mode of {}", name);
}

Result<> set_owner(FdView fd, Owner owner, std::string_view name) {
  if (fchownat(fd, "", owner.uid, owner.gid, AT_EMPTY_PATH) == 0) return {};
  // gVisor does not take an O_PATH descriptor there. This link leads to the very file, even if that is a link itself.
  if (errno == EBADF && chown(text("/proc/self/fd/{}", int{fd}).c_str(), owner.uid, owner.gid) == 0) return {};
  return os_error("change the owner of {}", name);
}

std::string random_suffix(size_t length) {
  static uint64_t state = 0;
  uint64_t entropy = 0;
  if (getrandom(&entropy, sizeof entropy, GRND_NONBLOCK) != sizeof entropy) {
    entropy = static_cast<uint64_t>(wall_now().time_since_epoch().count()) ^ static_cast<uint64_t>(getpid()) << 32U;
  }
  state ^= entropy;
  constexpr std::string_view alphabet = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";
  std::string suffix;
  while (suffix.size() < length) {
    state = state * 6364136223846793005U + 1;
    suffix += alphabet[(state >> 33U) % alphabet.size()];
  }
  return suffix;
}

std::string executed_path() {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the auxiliary vector holds pointers as integers.
  const auto* invoked = reinterpret_cast<const char*>(getauxval(AT_EXECFN));
  return invoked != nullptr ? invoked : "";
}

std::string own_executable() {
  if (auto path = real_path("/proc/self/exe")) return *path;
  const std::string executed = real_path(executed_path()).ignoring_error();
  // What was executed may be a script that names the executable in its first line.
  return base_name(executed).starts_with("senary") ? executed : "/command/senary";
}

}  // namespace senary
