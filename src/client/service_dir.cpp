#include "senary/client/service_dir.hpp"

#include <poll.h>
#include <unistd.h>

#include "senary/sys/directory.hpp"
#include "senary/sys/lock.hpp"
#include "senary/sys/trust.hpp"

namespace senary {
namespace {

constexpr Millis control_patience = 10s;

/// Fails if `path`, which has one or two parts, has a link in it.
template <class Open>
Result<Fd> open_plain(FdView dir, Path path, Open open) {
  const std::string_view parts = path.c_str();
  const size_t slash = parts.find('/');
  if (slash == std::string_view::npos) return open(dir, path, Links::refuse);
  if (slash == 0 || slash != parts.rfind('/')) return Error{ELOOP, ""};
  const Fd parent = TRY(enter_directory(dir, std::string(parts.substr(0, slash)), Links::refuse));
  return open(parent, path.c_str() + slash + 1, Links::refuse);
}

/// Root does not let a user's link turn its opening of `path` on someone else's file.
template <class Open>
Result<Fd> open_as_meant(FdView dir, Path path, Open open) {
  if (geteuid() != 0) return open(dir, path, Links::follow);
  if (auto plain = open_plain(dir, path, open); plain || is_transient(plain.error().code)) return plain;
  return TRY(open_unredirected(dir, path.c_str(), [&] { return open(dir, path, Links::follow); })).file;
}

}  // namespace

Result<Fd> write_control(FdView dir, Path fifo, std::string_view letters) {
  Fd control = TRY(open_as_meant(
      dir, fifo, [](FdView base, Path name, Links links) { return open_fifo(base, name, O_WRONLY, links); }));
  const Instant deadline = now() + control_patience;
  while (!letters.empty() && write(control.get(), letters.data(), letters.size()) < 0) {
    if (errno == EPIPE) errno = ENXIO;
    if (errno != EAGAIN && errno != EINTR) return os_error("write to {}", fifo.c_str());
    if (now() >= deadline) return failure(ETIMEDOUT, "{} stays full: the supervisor does not read it", fifo.c_str());
    wait_for(control, POLLOUT, std::min(deadline, now() + 10ms));
  }
  return control;
}

Result<ServiceDir> ServiceDir::open(const std::string& path, FdView base) {
  return ServiceDir(TRY(enter_directory(base, path)), path);
}

Result<ServiceDir> ServiceDir::logger() const {
  auto log = open_as_meant(dir_, "log", enter_directory);
  if (!log) return Error{log.failed_with(ENOTDIR) ? ENOENT : log.error().code, within(path_, log.error()).message};
  return ServiceDir(std::move(*log), path_ + "/log");
}

Result<bool> ServiceDir::supervised() const {
  const auto lock = open_as_meant(dir_, "supervise/lock", [](FdView base, Path name, Links links) {
    return open_at(base, name, O_RDONLY | O_NONBLOCK | (links == Links::refuse ? O_NOFOLLOW : 0));
  });
  if (lock.failed_with(ENOENT)) return false;
  if (!lock) return within(path_, lock.error());
  return is_locked(*lock);
}

Result<Status> ServiceDir::status() const {
  const auto record = read_file(dir_, "supervise/status", 64, Links::refuse);
  auto status = record ? unpack_status(*record) : record.error();
  if (!status) return within(path_, status.error());
  return status;
}

Result<std::vector<Death>> ServiceDir::deaths() const {
  const auto tally = read_file(dir_, "supervise/death_tally", most_deaths * packed_death_size, Links::refuse);
  if (!tally) return within(path_, tally.error());
  return unpack_deaths(*tally);
}

History ServiceDir::history() const {
  return unpack_history(read_file(dir_, "supervise/history", 16384, Links::refuse).value_or(""));
}

bool ServiceDir::under_senary() const {
  return is_combined_status(read_file(dir_, "supervise/status", 64, Links::refuse).value_or(""));
}

bool ServiceDir::notifies_readiness() const {
  return settings().descriptor("notification-fd").ignoring_error() ||
         (settings().flag("ready-check") && under_senary());
}

Result<> ServiceDir::send(std::string_view letters) const {
  const auto sent = write_control(dir_, "supervise/control", letters);
  if (sent) return {};
  if (sent.failed_with(ENXIO) || sent.failed_with(ENOENT)) {
    return failure(ENXIO, "unable to control {}: supervisor not listening", path_);
  }
  return within("unable to control " + path_, sent.error());
}

Result<Listener> ServiceDir::listen() const {
  auto events = open_as_meant(dir_, "event", enter_directory);
  auto listener = events ? Listener::subscribe(std::move(*events)) : events.error();
  if (!listener) return within("unable to listen to " + path_, listener.error());
  return listener;
}

}  // namespace senary
