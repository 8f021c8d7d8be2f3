#pragma once

#include <optional>
#include <vector>

#include "senary/sys/fd.hpp"
#include "senary/sys/strings.hpp"

namespace senary {

/// What /proc says of a process.
struct ProcessInfo {
  pid_t pid = 0;
  pid_t parent = 0;
  pid_t group = 0;
  /// A zombie with no thread left, or a kernel thread: nothing that could be stopped.
  bool inert = false;
  /// Clock ticks from boot to its start. With the pid, this names a process for good.
  uint64_t start_time = 0;
  std::string name;
  /// Of a zombie that we may inspect.
  int wait_status = 0;
  /// False while the process runs, and under gVisor, which always reports 0.
  bool has_wait_status = false;
  pid_t session = 0;
  /// Its own CPU time and that of the children that it has waited for, in clock ticks.
  uint64_t cpu_ticks = 0;
  uint64_t resident_pages = 0;
};

std::optional<ProcessInfo> inspect_process(pid_t pid);

/// Every visible process. Fails if /proc is absent or belongs to another PID namespace.
Result<std::vector<ProcessInfo>> list_processes();

/// Those of `processes` that descend from this one.
std::vector<ProcessInfo> descendants_among(const std::vector<ProcessInfo>& processes);

/// Those of its children that still run.
std::vector<ProcessInfo> live_children(pid_t parent);

inline constexpr std::string_view usual_shells = "ash bash dash ksh mksh sh zsh";
/// Whether a process is one of those.
bool is_shell(pid_t pid);

bool ignores_signal(pid_t pid, int signal);

/// Whether a process catches, blocks, awaits or ignores a signal. Without /proc it is taken to.
bool handles_signal(pid_t pid, int signal);

/// The real uid of a process.
std::optional<uid_t> process_uid(pid_t pid);

Strings process_arguments(pid_t pid);
/// Overwrites this process's arguments as others see them, if these fit in their place. `argv` is then of no more use.
void set_own_arguments(const Strings& arguments);

/// A pidfd, which turns readable when the process exits. It needs Linux 5.3, and gVisor has none.
Result<Fd> open_process(pid_t pid);

/// The members of a process group, zombies included, at `since` or at some time after it. Fails like `list_processes`.
Result<std::vector<pid_t>> group_members(pid_t group, Instant since = now());

/// Those of them that still run.
Result<std::vector<ProcessInfo>> live_members(pid_t group, Instant since = now());

/// Whether a process group has a member, be it a zombie.
bool group_exists(pid_t group);
/// Whether any member still runs. For a group that has gained no member `since`, an earlier listing of /proc will do.
bool group_is_alive(pid_t group, Instant since = now());

/// The clock ticks that /proc counts in.
Duration from_ticks(uint64_t ticks);

/// Who this process is. Unlike geteuid and getegid, they give the same answer on every kernel while an ActingAs lives.
uid_t own_uid();
gid_t own_gid();

}  // namespace senary
