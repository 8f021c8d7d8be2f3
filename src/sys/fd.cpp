#include "senary/sys/fd.hpp"

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "senary/sys/directory.hpp"
#include "senary/sys/strings.hpp"

namespace senary {
namespace {

constexpr rlim_t most_descriptors = 1U << 20U;
rlim_t inherited_soft_limit = 0;

rlimit descriptor_limit() {
  rlimit limit{1024, 1024};
  getrlimit(RLIMIT_NOFILE, &limit);
  return limit;
}

}  // namespace

void Fd::reset(int number) {
  if (number_ >= 0) {
    const int saved = errno;
    close(number_);
    errno = saved;
  }
  number_ = number;
}

Result<Fd> open_at(FdView dir, Path path, int flags, mode_t mode) {
  for (;;) {
    Fd fd(openat(dir, path, flags | O_CLOEXEC | O_NOCTTY, mode));
    if (fd) return fd;
    if (errno != EINTR) return os_error("open {}", path.c_str());
  }
}

Result<Pipe> make_pipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return os_error("create a pipe");
  return Pipe{Fd(ends[0]), Fd(ends[1])};
}

Result<Fd> duplicate(FdView fd, int least) {
  Fd copy(fcntl(fd, F_DUPFD_CLOEXEC, least));
  if (!copy) return os_error("duplicate descriptor {}", int{fd});
  return copy;
}

Result<> move_to(Fd fd, int target) {
  const int outcome = fd.get() == target ? fcntl(fd.release(), F_SETFD, 0) : dup2(fd.get(), target);
  if (outcome < 0) return os_error("set up descriptor {}", target);
  return {};
}

ssize_t read_some(FdView fd, std::span<char> buffer) {
  for (;;) {
    const ssize_t count = read(fd, buffer.data(), buffer.size());
    if (count >= 0 || errno != EINTR) return count;
  }
}

Result<std::string> read_all(FdView fd, size_t most, std::string_view name) {
  std::string content;
  std::array<char, 4096> buffer;
  for (;;) {
    const ssize_t count = read_some(fd, buffer);
    if (count < 0) return os_error("read {}", name);
    if (count == 0) return content;
    content.append(buffer.data(), static_cast<size_t>(count));
    if (content.size() > most) return failure(EFBIG, "{} is larger than the limit of {} bytes", name, most);
  }
}

Result<> write_all(FdView fd, std::string_view bytes, std::string_view name) {
  while (!bytes.empty()) {
    const ssize_t count = write(fd, bytes.data(), bytes.size());
    if (count >= 0) {
      bytes.remove_prefix(static_cast<size_t>(count));
    } else if (errno == EAGAIN) {
      wait_for(fd, POLLOUT, never);
    } else if (errno != EINTR) {
      return os_error("write {}", name);
    }
  }
  return {};
}

int wait_for(FdView fd, int events, Instant deadline) {
  for (;;) {
    pollfd watched{fd, static_cast<short>(events), 0};
    if (poll(&watched, 1, poll_timeout(deadline)) > 0) return watched.revents;
    if (now() >= deadline) return 0;
  }
}

size_t unread_bytes(FdView pipe) {
  int count = 0;
  return ioctl(pipe, FIONREAD, &count) == 0 ? static_cast<size_t>(count) : 0;
}

Result<> fill_standard_descriptors() {
  for (int number = 0; number <= 2; ++number) {
    if (fcntl(number, F_GETFD) < 0) TRY(move_to(TRY(open_at(cwd, "/dev/null", O_RDWR)), number));
  }
  return {};
}

std::vector<int> open_descriptors() {
  std::vector<int> numbers;
  if (const auto open = list_directory(cwd, "/proc/self/fd")) {
    for (const auto& name : *open) numbers.push_back(static_cast<int>(parse_unsigned(name).value_or(0)));
    return numbers;
  }
  const auto end = static_cast<int>(std::min(descriptor_limit().rlim_cur, most_descriptors));
  for (int number = 0; number < end; ++number) {
    if (fcntl(number, F_GETFD) >= 0) numbers.push_back(number);
  }
  return numbers;
}

void keep_descriptors_from_children() {
  for (const int number : open_descriptors()) {
    if (number >= 3) fcntl(number, F_SETFD, FD_CLOEXEC);
  }
}

void close_private_descriptors(std::span<const int> keep) {
  for (const int number : open_descriptors()) {
    if (number < 3 || std::find(keep.begin(), keep.end(), number) != keep.end()) continue;
    if (fcntl(number, F_GETFD) == FD_CLOEXEC) close(number);
  }
}

int raise_descriptor_limit() {
  rlimit limit = descriptor_limit();
  const rlim_t old = limit.rlim_cur;
  limit.rlim_cur = std::min(limit.rlim_max, most_descriptors);
  if (limit.rlim_cur <= old || setrlimit(RLIMIT_NOFILE, &limit) != 0) {
    return static_cast<int>(std::min(old, most_descriptors));
  }
  inherited_soft_limit = old;
  return static_cast<int>(limit.rlim_cur);
}

void restore_descriptor_limit() {
  if (inherited_soft_limit == 0) return;
  rlimit limit = descriptor_limit();
  limit.rlim_cur = std::min(inherited_soft_limit, limit.rlim_max);
  setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace senary
