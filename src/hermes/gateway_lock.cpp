// The lock is a POSIX lock, because every kernel has those. A process loses such a lock when it closes any descriptor
// of the file, so the gateway does not hold it: a child does, which dies with the gateway.
#include "senary/hermes/gateway_lock.hpp"

#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>

#include "senary/sys/lock.hpp"
#include "senary/sys/processes.hpp"
#include "senary/sys/report.hpp"

namespace senary::hermes {
namespace {

/// Hermes has a `gateway.lock` of its own.
constexpr const char* lock_file = ".senary-gateway.lock";
constexpr const char* holder_name = "senary-lock";

/// What the holder tells the gateway.
constexpr char is_waiting = 'w';
constexpr char may_run = 'r';

std::string lock_path(const std::string& profile_dir) { return text("{}/{}", profile_dir, lock_file); }

/// Returns a descriptor that is not open if there is no lock to be had.
Result<Fd> take_lock(const std::string& path, FdView news) {
  const auto go_without = [&](const Error& error) {
    report::warning("{}; nothing keeps another container from running this gateway too", error.message);
    return Fd();
  };
  for (;;) {
    auto opened = open_regular(cwd, path, O_RDWR | O_CREAT, Links::refuse, 0600);
    if (is_absent(opened)) return Fd();
    if (opened.failed_with(EROFS) || (!opened && !exists(cwd, path, Links::refuse))) return go_without(opened.error());
    Fd lock = TRY(std::move(opened));
    auto locked = lock_for_process(lock, LockKind::exclusive, now(), path);
    if (locked.failed_with(EBUSY)) {
      TRY(write_all(news, {&is_waiting, 1}, "to the gateway"));
      locked = lock_for_process(lock, LockKind::exclusive, never, path);
    }
    if (locked.failed_with(ENOLCK) || locked.failed_with(ENOTSUP)) return go_without(locked.error());
    TRY(locked);
    // The profile may have been deleted and made again during the wait.
    const auto named = inspect(cwd, path);
    if (named && FileId::of(*named) == FileId::of(TRY(inspect(lock)))) return lock;
  }
}

[[noreturn]] void be_holder(pid_t gateway, const std::string& path, Fd news) {
  // A signal to the gateway's process group must not free the lock while the gateway drains.
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, nullptr);
  prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0);
  if (getppid() != gateway) _exit(1);
  // Hermes finds gateways by their command lines, and would take the holder for one.
  prctl(PR_SET_NAME, holder_name, 0, 0, 0);
  set_own_arguments({holder_name});
  const auto lock = take_lock(path, news);
  if (!lock) {
    report::error(lock.error());
    _exit(1);
  }
  best_effort(write_all(news, {&may_run, 1}, "to the gateway"));
  news.reset();
  close(STDOUT_FILENO);
  // It stays even with no lock, or it would be a zombie for as long as the gateway runs.
  for (;;) pause();
}

}  // namespace

Result<> hold_gateway_lock(const std::string& profile_dir, const std::function<void()>& before_waiting) {
  const std::string path = lock_path(profile_dir);
  if (is_under_gvisor())
    report::warning("gVisor shares no lock between containers, so nothing keeps another from running this gateway too");
  Pipe news = TRY(make_pipe());
  const pid_t gateway = getpid();
  const pid_t holder = fork();
  if (holder < 0) return os_error("start the process that holds {}", path);
  if (holder == 0) be_holder(gateway, path, std::move(news.write));
  news.write.reset();
  bool has_waited = false;
  for (char word = 0; read_some(news.read, {&word, 1}) == 1;) {
    if (word == may_run) return {};
    if (!std::exchange(has_waited, true)) before_waiting();
  }
  return failure(ENOLCK, "unable to take the lock {}", path);
}

std::optional<pid_t> locking_gateway(const std::string& profile_dir) {
  const auto lock = open_regular(cwd, lock_path(profile_dir), O_RDONLY);
  const auto holder = lock ? lock_holder(*lock) : std::nullopt;
  if (!holder || *holder == 0) return holder;
  const auto process = inspect_process(*holder);
  return process && process->name == holder_name ? process->parent : *holder;
}

Result<> remove_stale_files(const std::string& profile_dir) {
  const auto lock = open_regular(cwd, lock_path(profile_dir), O_RDONLY);
  if (!lock && !is_absent(lock)) return lock.error();
  // Holding it keeps a gateway from starting, and writing these files anew, between the test and the removal.
  if (lock && lock_for_process(*lock, LockKind::shared, now(), lock_file).failed_with(EBUSY)) return {};
  return remove_process_files(profile_dir);
}

Result<> remove_process_files(const std::string& profile_dir) {
  const auto first = remove_file(cwd, profile_dir + "/gateway.pid");
  TRY(remove_file(cwd, profile_dir + "/processes.json"));
  return first;
}

}  // namespace senary::hermes
