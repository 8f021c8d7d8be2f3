#include "senary/commands/helper_process.hpp"

#include <unistd.h>

#include <csignal>

#include "senary/client/service_dir.hpp"

namespace senary::commands {

bool is_gone(pid_t process) { return kill(process, 0) != 0 && errno == ESRCH; }

Result<int> notification_descriptor(const Invocation& call) {
  auto fd = static_cast<int>(TRY(call.number("notification-fd", 0)));
  if (!call.has("notification-fd")) {
    const ServiceDir service = TRY(ServiceDir::open("."));
    const auto setting = service.settings().descriptor("notification-fd");
    if (setting.failed_with(EINVAL)) return usage_error("{}", setting.error().message);
    if (!TRY(setting)) return failure(ENOENT, "unable to read ./notification-fd: it is missing or empty");
    fd = **setting;
  }
  if (fcntl(fd, F_GETFD) < 0) return os_error("use notification-fd {}", fd);
  return fd;
}

}  // namespace senary::commands
