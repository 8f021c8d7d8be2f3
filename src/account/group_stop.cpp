#include "senary/account/group_stop.hpp"

#include <unistd.h>

#include <csignal>

#include "senary/account/acting_as.hpp"

namespace senary {

Result<> GroupStop::send(pid_t target, int signal) const {
  return rights_ ? send_signal_as(*rights_, target, signal) : send_signal(target, signal);
}

void GroupStop::tell(const ProcessInfo& member) {
  if (!told_.emplace(member.pid, member.start_time).second) return;
  if (member.pid > 0) tell_children_of_shell(member.pid);
  for (const int signal : {signal_, SIGCONT}) best_effort(send(member.pid, signal));
}

void GroupStop::tell_children_of_shell(pid_t member) {
  if ((signal_ != SIGINT && signal_ != SIGQUIT) || !is_shell(member)) return;
  for (const ProcessInfo& other : live_members(id()).ignoring_error()) {
    if (other.parent == member) tell(other);
  }
}

bool GroupStop::advance(EndingGroup::Zombies zombies) {
  if (killed_at_ != never) return group_.has_ended(zombies);
  // The pauses between looks start short, however long the leader took to die.
  if (!looked_at_) group_ = EndingGroup(id());
  if (group_.has_ended(EndingGroup::Zombies::count)) return true;
  // Groups that stop side by side share their listings of /proc.
  const auto members = live_members(id(), std::exchange(looked_at_, now()).value_or(now()));
  if (!members && !is_transient(members.error().code)) tell({.pid = -id(), .name = ""});
  if (!members) return false;
  for (const ProcessInfo& member : *members) {
    if (member.parent == 0 || getpgid(member.parent) != id()) tell(member);
  }
  return members->empty() && !group_is_alive(id());
}

Result<> GroupStop::kill() {
  group_ = EndingGroup::killed(id());
  killed_at_ = std::min(killed_at_, now());
  const auto sent = send(-id(), SIGKILL);
  return sent.failed_with(ESRCH) ? Result<>() : sent;
}

}  // namespace senary
