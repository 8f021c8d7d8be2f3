#include "senary/account/acting_as.hpp"

#include <grp.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "senary/account/privileges.hpp"
#include "senary/sys/processes.hpp"
#include "senary/sys/signals.hpp"

namespace senary {
namespace {

constexpr auto unchanged = static_cast<uid_t>(-1);

bool is_dumpable() { return prctl(PR_GET_DUMPABLE, 0, 0, 0, 0) == 1; }

/// Any change of ids clears this flag, which would shut scripts out of /proc/1/fd/1.
void restore_dumpable(bool was_dumpable) {
  if (was_dumpable) prctl(PR_SET_DUMPABLE, 1, 0, 0, 0);
}

/// Makes a change of ids, which would otherwise cancel the signal that is asked for at the parent's death.
template <class Change>
void keeping_death_signal(Change change) {
  int signal = 0;
  prctl(PR_GET_PDEATHSIG, &signal, 0, 0, 0);
  const pid_t parent = signal != 0 ? getppid() : 0;
  change();
  if (signal == 0) return;
  prctl(PR_SET_PDEATHSIG, signal, 0, 0, 0);
  if (getppid() != parent) kill(getpid(), signal);
}

/// For a change back to uids that we had, which only a lack of kernel memory can refuse.
void regain_uids(uid_t real, uid_t effective) {
  while (setresuid(real, effective, unchanged) != 0) sleep_until(now() + 1ms);
}

/// setfsuid reports no failure, but an invalid id makes it return the current one.
uid_t file_uid() { return static_cast<uid_t>(setfsuid(unchanged)); }

/// gVisor has none. There the effective ids are changed instead, which gives the user no more power over this process:
/// signals go by its real and saved uid, and tracing needs all three.
bool has_file_ids() { return file_uid() != unchanged; }

/// Returns kill's result. The user can signal us in return only while `real` is theirs.
int kill_with_uids(uid_t real, uid_t effective, pid_t pid, int signal) {
  const uid_t own_real = getuid();
  const uid_t own = own_uid();
  const uid_t acting_effective = geteuid();
  const uid_t acting_file_uid = file_uid();
  const bool was_dumpable = is_dumpable();
  int outcome = -1;
  int error = 0;
  keeping_death_signal([&] {
    if (acting_effective != own) regain_uids(unchanged, own);
    const bool changed = setresuid(real, effective, unchanged) == 0;
    if (changed) outcome = kill(pid, signal);
    error = errno;
    if (changed) regain_uids(own_real, own);
    // An ActingAs that was in force must go on.
    if (acting_effective != own) regain_uids(unchanged, acting_effective);
    setfsuid(acting_file_uid);
  });
  restore_dumpable(was_dumpable);
  errno = error;
  return outcome;
}

/// The real uid counts for kill too: as 0 it would reach root's processes, and as `uid` let that user stop or kill us.
int kill_only_as(uid_t uid, pid_t pid, int signal) {
  constexpr uid_t nobodys = unchanged - 1;
  const int outcome = kill_with_uids(nobodys, uid, pid, signal);
  // A user namespace may have no such uid.
  return outcome != 0 && errno == EINVAL ? kill_with_uids(uid, uid, pid, signal) : outcome;
}

Error undelivered(pid_t pid, int signal) {
  return os_error("send {} to {} {}", signal_name(signal), pid < 0 ? "process group" : "pid", pid < 0 ? -pid : pid);
}

Result<> signal_process(pid_t pid, int signal) {
  if (kill(pid, signal) == 0) return {};
  Error error = undelivered(pid, signal);
  if (error.code != EPERM || own_uid() != 0) return error;
  // Twice, because the process may be in the middle of dropping its privileges.
  for (int attempt = 0; attempt < 2; ++attempt) {
    const auto uid = process_uid(pid);
    if (uid && kill_with_uids(unchanged, *uid, pid, signal) == 0) return {};
    if (uid && errno == ESRCH) return undelivered(pid, signal);
  }
  error.message += "; the container needs the KILL or the SETUID capability";
  return error;
}

}  // namespace

Result<ActingAs> ActingAs::user(const Identity& identity) {
  ActingAs guard;
  if (identity.uid == own_uid()) return guard;
  guard.own_groups_ = current_groups();
  guard.was_dumpable_ = is_dumpable();
  if (setgroups(identity.groups.size(), identity.groups.data()) != 0) {
    return os_error("act as {}, which takes root with the SETUID and SETGID capabilities", identity.label());
  }
  guard.active_ = true;
  bool changed = false;
  keeping_death_signal([&] {
    if (has_file_ids()) {
      setfsgid(identity.gid);
      setfsuid(identity.uid);
      changed = file_uid() == identity.uid && static_cast<gid_t>(setfsgid(unchanged)) == identity.gid;
    } else {
      changed =
          setresgid(unchanged, identity.gid, unchanged) == 0 && setresuid(unchanged, identity.uid, unchanged) == 0;
    }
  });
  if (!changed) return failure(EPERM, "unable to act as {}: the SETUID capability is missing", identity.label());
  return guard;
}

ActingAs::ActingAs(ActingAs&& other) noexcept
    : active_(std::exchange(other.active_, false)),
      was_dumpable_(other.was_dumpable_),
      own_groups_(std::move(other.own_groups_)) {}

ActingAs::~ActingAs() {
  if (!active_) return;
  const int saved = errno;
  keeping_death_signal([] {
    if (has_file_ids()) {
      setfsuid(geteuid());
      setfsgid(getegid());
    } else {
      regain_uids(unchanged, own_uid());
      while (setresgid(unchanged, own_gid(), unchanged) != 0) sleep_until(now() + 1ms);
    }
  });
  while (setgroups(own_groups_.size(), own_groups_.data()) != 0 && errno == ENOMEM) sleep_until(now() + 1ms);
  restore_dumpable(was_dumpable_);
  errno = saved;
}

Result<> send_signal(pid_t pid, int signal) {
  if (pid == 0 || pid == -1) return failure(ESRCH, "unable to send {}: there is no process", signal_name(signal));
  if (pid > 0) return signal_process(pid, signal);
  Result<> outcome = kill(pid, signal) == 0 ? Result<>() : undelivered(pid, signal);
  if (outcome.failed_with(ESRCH) || own_uid() != 0 || can_signal_anyone()) return outcome;
  // A signal to a group silently skips the members that it may not reach.
  const auto members = group_members(-pid);
  if (!members) return outcome;
  outcome = {};
  for (const pid_t member : *members) {
    if (kill(member, 0) == 0) continue;
    if (const auto info = inspect_process(member); !info || info->inert) continue;
    if (auto sent = signal_process(member, signal); !sent && !sent.failed_with(ESRCH)) outcome = sent;
  }
  return outcome;
}

Result<> send_signal_as(uid_t uid, pid_t pid, int signal) {
  if (pid >= -1 && pid <= 1) return failure(ESRCH, "unable to send {}: there is no process", signal_name(signal));
  const int outcome = uid == own_uid() ? kill(pid, signal) : kill_only_as(uid, pid, signal);
  if (outcome != 0) return undelivered(pid, signal);
  return {};
}

}  // namespace senary
