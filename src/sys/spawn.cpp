#include "senary/sys/spawn.hpp"

#include <poll.h>
#include <sched.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <set>

#include "senary/sys/directory.hpp"
#include "senary/sys/signals.hpp"

namespace senary {
namespace {

constexpr unsigned close_range_unshare = 1U << 1U;
constexpr int exec_failed = 127;

// AddressSanitizer cannot follow a child onto a stack inside ours. g++ announces it in one way and clang in another.
#ifndef __has_feature
#define __has_feature(name) 0
#endif
#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer)
constexpr bool is_sanitized = true;
#else
constexpr bool is_sanitized = false;
#endif

/// Low descriptors through which a child receives its redirections. It can then take a copy of only the start of our
/// descriptor table, where a plain fork would copy it all and the exec would close it all.
struct Staging {
  int idle = -1;
  std::array<int, 4> places{};
  /// Descriptors from here up are ours alone. 0 if staging is not in use.
  unsigned end = 0;
};
constinit Staging staging;

/// What the child needs. While memory is shared, the child may write `error` and call nothing that allocates.
struct Launch {
  const SpawnRequest& request;
  Program program;
  std::vector<Redirection> redirections;
  bool shares_descriptors = false;
  int error = 0;
};

bool redirect(std::vector<Redirection>& redirections) {
  int above_targets = 3;
  for (const auto& one : redirections) above_targets = std::max(above_targets, one.to + 1);
  for (auto step = redirections.begin(); step != redirections.end(); ++step) {
    for (auto later = step + 1; later != redirections.end(); ++later) {
      if (later->from == step->to) later->from = fcntl(later->from, F_DUPFD_CLOEXEC, above_targets);
    }
    if ((step->from == step->to ? fcntl(step->to, F_SETFD, 0) : dup2(step->from, step->to)) < 0) return false;
  }
  return true;
}

void record_birth(int record, pid_t pid) {
  if (record < 0) return;
  const Birth birth{pid, since_boot().count()};
  [[maybe_unused]] const ssize_t written = write(record, &birth, sizeof birth);
}

/// The child's last use of descriptors that it has not been given.
bool leave_parent(Launch& launch) {
  const SpawnRequest& request = launch.request;
  record_birth(request.birth_record, static_cast<pid_t>(syscall(SYS_getpid)));
  if (request.directory != AT_FDCWD && fchdir(request.directory) != 0) return false;
  return !launch.shares_descriptors || syscall(SYS_close_range, staging.end, ~0U, close_range_unshare) == 0;
}

bool arrange_child(Launch& launch) {
  const SpawnRequest& request = launch.request;
  if (request.grouping == Grouping::own_session && setsid() < 0) return false;
  if (request.grouping == Grouping::own_group && setpgid(0, 0) != 0) return false;
  return redirect(launch.redirections);
}

int exec_child(Launch& launch) {
  restore_descriptor_limit();
  unblock_all_signals();
  return launch.program.exec();
}

int run_shared_child(void* argument) {
  auto& launch = *static_cast<Launch*>(argument);
  launch.error = leave_parent(launch) && arrange_child(launch) ? exec_child(launch) : errno;
  _exit(exec_failed);
}

Error refused(const SpawnRequest& request) {
  if (errno == EAGAIN) return failure(EAGAIN, "unable to spawn {}: the process limit is reached", request.arguments[0]);
  if (errno == EPERM && request.new_pid_namespace) {
    return failure(EPERM, "unable to spawn {}: a new PID namespace needs CAP_SYS_ADMIN", request.arguments[0]);
  }
  if (errno == EINVAL && request.new_pid_namespace) {
    return failure(EINVAL, "unable to spawn {}: this kernel or emulator has no PID namespaces", request.arguments[0]);
  }
  return os_error("spawn {}", request.arguments[0]);
}

bool stage(std::vector<Redirection>& redirections) {
  if (staging.end == 0 || redirections.size() > staging.places.size()) return false;
  for (size_t index = 0; index < redirections.size(); ++index) {
    if (dup3(redirections[index].from, staging.places[index], O_CLOEXEC) < 0) return false;
    redirections[index].from = staging.places[index];
  }
  return true;
}

void unstage(const std::vector<Redirection>& redirections) {
  if (staging.end == 0) return;
  for (size_t index = 0; index < std::min(redirections.size(), staging.places.size()); ++index) {
    dup3(staging.idle, staging.places[index], O_CLOEXEC);
  }
}

using Stack = std::array<char, 16384>;

/// Whether a child can run in our memory until its exec. An emulator such as qemu-user may accept the flags and make a
/// plain fork, so the first call finds out with a child that only sets a variable.
bool can_share_memory() {
  static std::optional<bool> known;
  if (is_sanitized || known) return known.value_or(false);
  alignas(16) Stack stack;
  bool shared = false;
  const auto probe = [](void* flag) -> int {
    *static_cast<bool*>(flag) = true;
    _exit(0);
  };
  // It has no exit signal, so nothing else in this process hears of it.
  const pid_t pid = clone(probe, stack.data() + stack.size(), CLONE_VM | CLONE_VFORK, &shared);
  if (pid < 0 && is_transient(errno)) return false;
  while (pid > 0 && waitpid(pid, nullptr, __WALL) < 0 && errno == EINTR) {
  }
  known = shared;
  return shared;
}

Result<Child> start_shared(Launch& launch) {
  alignas(16) Stack stack;
  launch.shares_descriptors = stage(launch.redirections);
  const int flags = CLONE_VM | CLONE_VFORK | SIGCHLD | (launch.shares_descriptors ? CLONE_FILES : 0) |
                    (launch.request.new_pid_namespace ? CLONE_NEWPID : 0);
  const pid_t pid = clone(run_shared_child, stack.data() + stack.size(), flags, &launch);
  const int clone_error = errno;
  unstage(launch.redirections);
  errno = clone_error;
  if (pid < 0) return refused(launch.request);
  if (launch.error == 0) return Child{pid, {}};
  wait_for_child(pid);
  return launch.program.explain(launch.error, launch.request.directory, "spawn");
}

/// Closes the descriptors above the staging area in a few calls, however many services they belong to.
void close_above_staging(const Launch& launch, int report) {
  if (staging.end == 0) return;
  std::set<int> kept{report};
  for (const auto& one : launch.redirections) kept.insert(one.to);
  unsigned first = staging.end;
  for (const int fd : kept) {
    const auto number = static_cast<unsigned>(fd);
    if (number > first) syscall(SYS_close_range, first, number - 1, 0);
    first = std::max(first, number + 1);
  }
  syscall(SYS_close_range, first, ~0U, 0);
}

bool runs_our_code(const SpawnRequest& request) { return request.prepare || request.await; }

[[noreturn]] void run_forked_child(Launch& launch, int report) {
  const SpawnRequest& request = launch.request;
  // A parent whose descriptors we share waits for one byte, which says that we need them no longer.
  std::string_view release = launch.shares_descriptors ? "." : "";
  const auto attempt = [&]() -> Result<> {
    if (!leave_parent(launch)) return refused(request);
    TRY(write_all(report, std::exchange(release, ""), "the report"));
    int above_targets = 3;
    for (const auto& one : launch.redirections) above_targets = std::max(above_targets, one.to + 1);
    if (report < above_targets) report = TRY(duplicate(report, above_targets)).release();
    if (!arrange_child(launch)) return refused(request);
    if (runs_our_code(request)) {
      close_above_staging(launch, report);
      close_private_descriptors({&report, 1});
    }
    if (request.prepare) {
      if (auto prepared = request.prepare(); !prepared) {
        return within("unable to spawn " + request.arguments[0], prepared.error());
      }
    }
    if (request.await) {
      close(std::exchange(report, -1));
      unblock_all_signals();
      TRY(request.await());
    }
    return launch.program.explain(exec_child(launch), cwd, "spawn");
  };
  const Error error = attempt().error();
  const std::string message = text("{}{} {}", release, error.code, error.message.substr(0, 1000));
  // If the parent has stopped listening, the message goes where the program's own would have.
  block_signals({SIGPIPE});
  if (!write_all(report, message, "the report"))
    best_effort(write_all(STDERR_FILENO, printable(error.message) + '\n', "stderr"));
  _exit(exec_failure_code(error.code));
}

pid_t fork_with(int flags) {
  if (flags == 0) return fork();
#ifdef __s390__
  return static_cast<pid_t>(syscall(SYS_clone, 0, flags | SIGCHLD, 0, 0, 0));
#else
  return static_cast<pid_t>(syscall(SYS_clone, flags | SIGCHLD, 0, 0, 0, 0));
#endif
}

/// Waits until a forked child has a descriptor table of its own, or has died. It has our identity until then, so no
/// other user can hold it up.
void await_release(pid_t child, FdView report) {
  while (wait_for(report, POLLIN, now() + 20ms) == 0) {
    if (peek_exit(child) || !has_child(child)) return;
  }
  char byte = 0;
  read_some(report, {&byte, 1});
}

/// Waits for a child's report. A child that has failed is reaped.
Result<> settle(const Child& child, Instant deadline) {
  wait_for(child.report, POLLIN, deadline);
  auto outcome = spawn_outcome(child.report);
  if (outcome) return {};
  kill(child.pid, SIGKILL);
  wait_for_child(child.pid);
  return outcome;
}

Result<Child> start_forked(Launch& launch) {
  Pipe report = TRY(make_pipe());
  std::vector<Redirection> staged = launch.redirections;
  staged.push_back({.from = report.write.get(), .to = -1});
  launch.shares_descriptors = staging.end != 0 && can_share_memory() && stage(staged);
  const pid_t pid =
      fork_with((launch.shares_descriptors ? CLONE_FILES : 0) | (launch.request.new_pid_namespace ? CLONE_NEWPID : 0));
  if (pid == 0) {
    if (launch.shares_descriptors) launch.redirections.assign(staged.begin(), staged.end() - 1);
    run_forked_child(launch, launch.shares_descriptors ? staged.back().from : report.write.get());
  }
  const int fork_error = errno;
  if (pid > 0 && launch.shares_descriptors) await_release(pid, report.read);
  unstage(staged);
  errno = fork_error;
  if (pid < 0) return refused(launch.request);
  report.write.reset();
  Child child{.pid = pid, .report = std::move(report.read)};
  if (runs_our_code(launch.request)) return child;
  // Callers count on the outcome being known at once, as it is where memory is shared.
  TRY(settle(child, never));
  child.report.reset();
  return child;
}

}  // namespace

Result<Child> start_child(const SpawnRequest& request) {
  Launch launch{request, Program(request.arguments, request.options), request.redirections};
  auto child = !runs_our_code(request) && can_share_memory() ? start_shared(launch) : start_forked(launch);
  // In a namespace of its own, the child knows itself only as pid 1.
  if (child && request.new_pid_namespace) record_birth(request.birth_record, child->pid);
  return child;
}

Result<> spawn_outcome(FdView report) {
  if (unread_bytes(report) == 0) return {};
  std::array<char, 1024> buffer;
  const std::string_view message(buffer.data(), static_cast<size_t>(std::max<ssize_t>(read_some(report, buffer), 0)));
  const size_t space = message.find(' ');
  return Error{static_cast<int>(parse_unsigned(message.substr(0, space), 4095).value_or(EIO)),
               std::string(message.substr(space + 1))};
}

Result<pid_t> spawn(const SpawnRequest& request) {
  const Child child = TRY(start_child(request));
  if (child.report) TRY(settle(child, now() + 1s));
  return child.pid;
}

void forget_descriptor_staging() { staging = {}; }

void prepare_for_many_descriptors() {
  if (syscall(SYS_close_range, ~0U, ~0U, close_range_unshare) != 0) return;
  auto idle = open_at(cwd, "/", O_PATH);
  if (!idle) return;
  std::array<Fd, 4> places;
  for (auto& place : places) place = duplicate(*idle).ignoring_error();
  // The listing also shows inherited descriptors, which children are entitled to.
  const auto open = list_directory(cwd, "/proc/self/fd");
  if (!open || !std::all_of(places.begin(), places.end(), [](const Fd& place) { return bool(place); })) return;
  staging = {.idle = idle->release()};
  for (size_t index = 0; index < places.size(); ++index) staging.places[index] = places[index].release();
  for (const auto& name : *open)
    staging.end = std::max(staging.end, static_cast<unsigned>(parse_unsigned(name).value_or(0)) + 1);
}

}  // namespace senary
