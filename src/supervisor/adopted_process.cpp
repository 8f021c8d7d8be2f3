#include "senary/supervisor/adopted_process.hpp"

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include <cstring>

#include "senary/sys/processes.hpp"
#include "senary/sys/report.hpp"
#include "senary/sys/signals.hpp"
#include "senary/sys/spawn.hpp"

namespace senary {
namespace {

constexpr const char* record_name = "process";
constexpr long look_interval_ns = 250'000'000;

/// Names this boot and this PID namespace, outside which a pid and a start time mean nothing.
std::string name_pid_space() {
  const std::string boot(trim(read_file(cwd, "/proc/sys/kernel/random/boot_id", 64).ignoring_error()));
  const std::string space = read_link(cwd, "/proc/self/ns/pid").ignoring_error();
  if (!boot.empty() && space == read_link(cwd, text("/proc/self/task/{}/ns/pid", getpid())).ignoring_error())
    return text("{} {}", boot, space);
  // gVisor has no boot id, and makes up a new name for the namespace in each place. /proc is as old as the container.
  const timespec mounted = inspect(cwd, "/proc").ignoring_error().st_ctim;
  return text("{}.{}", mounted.tv_sec, mounted.tv_nsec);
}

/// A record holds for one service only.
std::string record_header(FdView dir) {
  static const std::string pid_space = name_pid_space();
  const FileInfo info = inspect(dir).ignoring_error();
  return text("{} {} {}\n", pid_space, info.st_dev, info.st_ino);
}

/// All tickers are in step, so that many adopted processes cause no more wake-ups than one.
Result<Fd> start_ticker() {
  Fd ticker(timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC));
  timespec second{};
  clock_gettime(CLOCK_MONOTONIC, &second);
  const itimerspec schedule{.it_interval = {.tv_sec = 0, .tv_nsec = look_interval_ns},
                            .it_value = {.tv_sec = second.tv_sec, .tv_nsec = 1}};
  if (!ticker || timerfd_settime(ticker.get(), TFD_TIMER_ABSTIME, &schedule, nullptr) != 0)
    return os_error("create a timer");
  return ticker;
}

/// A process that started later has merely been given the same pid.
bool started_just_before(const ProcessInfo& process, const Birth& birth) {
  const Duration lag = Duration(birth.since_boot) - from_ticks(process.start_time);
  return lag >= 0s && lag < 60s;
}

/// PIDFD_GET_INFO, from Linux 6.15, knows the exit of a process that has been reaped.
std::optional<int> exit_from_pidfd(int pidfd) {
  struct {
    uint64_t mask;
    std::array<uint32_t, 13> unused;
    int32_t exit_code;
  } info{};
  constexpr uint64_t wants_exit = 1U << 3U;
  info.mask = wants_exit;
  if (syscall(SYS_ioctl, pidfd, _IOWR(0xFF, 11, info), &info) != 0 || (info.mask & wants_exit) == 0)
    return std::nullopt;
  return info.exit_code;
}

}  // namespace

Result<Fd> begin_process_record(const SuperviseDir& files, FdView dir) {
  Fd record = TRY(files.create(record_name));
  TRY(write_all(record, record_header(dir), record_name));
  return record;
}

Result<std::optional<AdoptedProcess>> AdoptedProcess::find(const SuperviseDir& files, FdView dir) {
  // Not being able to look just now must not pass for there being none.
  const auto none_unless_transient = [](const Error& error) {
    return is_transient(error.code) ? error : Result<std::optional<AdoptedProcess>>();
  };
  const auto file = files.open_existing(record_name);
  const auto record = file ? read_all(*file, 4096, record_name) : file.error();
  if (!record) return none_unless_transient(record.error());
  const std::string header = record_header(dir);
  Birth birth{};
  if (!record->starts_with(header) || record->size() < header.size() + sizeof birth) return {};
  std::memcpy(&birth, record->data() + record->size() - sizeof birth, sizeof birth);

  AdoptedProcess adopted;
  adopted.pid_ = static_cast<pid_t>(birth.pid);
  if (adopted.pid_ <= 1) return {};
  // The pidfd first: what /proc says afterwards is then about the process that it holds, or about a later one.
  auto pidfd = open_process(adopted.pid_);
  if (!pidfd && is_transient(pidfd.error().code)) return pidfd.error();
  const auto process = inspect_process(adopted.pid_);
  // A service leads a session. If such a process is there and /proc does not show it, the doubt is not passed over.
  if (!process && getsid(adopted.pid_) == adopted.pid_) {
    const auto unseen = read_file(cwd, text("/proc/{}/stat", adopted.pid_), 4096);
    if (unseen) return failure(EAGAIN, "unable to inspect pid {} just now", adopted.pid_);
    if (is_transient(unseen.error().code)) return unseen.error();
    report::warning("pid {} may be an earlier copy of a service, which is started all the same: {}", adopted.pid_,
                    unseen.error().message);
  }
  if (!process || process->inert || !started_just_before(*process, birth)) return {};
  const OtherWriters writers = other_writers_of(TRY(inspect(*file)));
  if (writers.shared || (writers.owner && process_uid(adopted.pid_) != writers.owner)) return {};
  adopted.pidfd_ = std::move(pidfd).ignoring_error();
  if (!adopted.pidfd_) adopted.ticker_ = TRY(start_ticker());
  adopted.start_time_ = process->start_time;
  adopted.claimant_ = writers.owner;
  return std::optional(std::move(adopted));
}

bool AdoptedProcess::has_exited() const {
  if (pidfd_) return wait_for(pidfd_, POLLIN, now()) != 0;
  std::array<char, sizeof(uint64_t)> ticks;
  read_some(ticker_, ticks);
  if (const auto process = inspect_process(pid_)) return process->inert || process->start_time != start_time_;
  // A look that fails for lack of descriptors must not pass for a death.
  return kill(pid_, 0) != 0 && errno == ESRCH;
}

Result<> AdoptedProcess::signal(int number, bool whole_group) const {
  if (has_exited()) {
    // A group keeps its number for as long as it has members, so only a new process of that number makes it another's.
    const auto namesake = inspect_process(pid_);
    if (!whole_group || (namesake && namesake->start_time != start_time_)) return {};
  }
  const pid_t target = whole_group ? -pid_ : pid_;
  if (claimant_) return send_signal_as(*claimant_, target, number);
  if (!whole_group && pidfd_ && syscall(SYS_pidfd_send_signal, pidfd_.get(), number, nullptr, 0) == 0) return {};
  return send_signal(target, number);
}

std::optional<int> AdoptedProcess::wait_status() const {
  const auto zombie = inspect_process(pid_);
  const bool may_read = read_link(cwd, text("/proc/{}/ns/pid", pid_)).error().code != EACCES;
  if (zombie && zombie->start_time == start_time_ && zombie->has_wait_status && may_read) return zombie->wait_status;
  return pidfd_ ? exit_from_pidfd(pidfd_.get()) : std::nullopt;
}

Result<Pipe> AdoptedProcess::reopen_pipe(int number) const {
  const std::string path = text("/proc/{}/fd/{}", pid_, number);
  auto handle = open_at(cwd, path, O_PATH);
  if (const auto uid = handle.failed_with(EACCES) ? process_uid(pid_) : std::nullopt) {
    // Without CAP_SYS_PTRACE, even root may look only at its own processes.
    const ActingAs acting = TRY(ActingAs::user(TRY(identity_of(*uid))));
    handle = open_at(cwd, path, O_PATH);
  }
  if (!handle) return handle.error();
  const std::string held = text("/proc/self/fd/{}", handle->get());
  // Ours are the only pipes with this mode, so a service cannot have another of root's pipes read on its behalf.
  const FileInfo info = TRY(inspect(*handle));
  if (!TRY(read_link(cwd, held)).starts_with("pipe:") || (info.st_mode & 0777U) != shared_pipe_mode ||
      info.st_uid != geteuid()) {
    return failure(EINVAL, "descriptor {} of pid {} is not a supervisor's pipe", number, pid_);
  }
  Pipe pipe{TRY(open_at(cwd, held, O_RDONLY | O_NONBLOCK)), {}};
  pipe.write = TRY(open_at(cwd, held, O_WRONLY));
  fcntl(pipe.read.get(), F_SETFL, 0);
  return pipe;
}

}  // namespace senary
