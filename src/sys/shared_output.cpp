#include "senary/sys/shared_output.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <climits>

#include "senary/sys/alarm.hpp"
#include "senary/sys/files.hpp"

namespace senary {

SharedOutput::SharedOutput(int fd) : fd_(fd) {
  const auto info = inspect(fd);
  if (!info || S_ISREG(info->st_mode)) return;
  kind_ = S_ISSOCK(info->st_mode) ? Kind::socket : Kind::stream;
  if (kind_ == Kind::stream)
    reopened_ = open_at(cwd, text("/proc/self/fd/{}", fd), O_WRONLY | O_NONBLOCK).ignoring_error();
}

ssize_t SharedOutput::write_some(std::string_view bytes) {
  if (kind_ == Kind::file) return write(fd_, bytes.data(), bytes.size());
  // Up to PIPE_BUF bytes are never interleaved with another writer's, and fit once poll reports room.
  if (bytes.size() > PIPE_BUF) {
    const size_t line_end = bytes.rfind('\n', PIPE_BUF - 1);
    bytes = bytes.substr(0, line_end == std::string_view::npos ? PIPE_BUF : line_end + 1);
  }
  if (kind_ == Kind::socket) return send(fd_, bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  if (reopened_) return write(reopened_.get(), bytes.data(), bytes.size());
  if (wait_for(fd_, POLLOUT, now()) == 0) {
    errno = EAGAIN;
    return -1;
  }
  // Another writer may take the room first.
  const Alarm alarm(now() + 10ms);
  const ssize_t count = write(fd_, bytes.data(), bytes.size());
  if (count < 0 && errno == EINTR) errno = EAGAIN;
  return count;
}

}  // namespace senary
