#include "senary/account/group_stop.hpp"

#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "senary/account/acting_as.hpp"

namespace senary {
namespace {

/// How long a reader has to end by itself once its writers have gone.
constexpr Millis draining_time = 1s;
/// A service decides how deeply its shells nest, and must not decide how deep PID 1's stack gets.
constexpr int most_nested_shells = 16;
/// After this long without a look, a group that has no leader may be another one with the same number.
constexpr Millis longest_unwatched = 60s;

/// The name of the pipe that a process has on a descriptor, if it has one there.
std::optional<std::string> pipe_of(pid_t pid, int descriptor) {
  const std::string path = text("/proc/{}/fd/{}", pid, descriptor);
  auto target = read_link(cwd, path);
  if (target.failed_with(EACCES)) {
    // Docker's root lacks SYS_PTRACE, without which only a process's own user may look.
    const FileInfo owner = inspect(cwd, text("/proc/{}", pid)).ignoring_error();
    const auto acting =
        ActingAs::user({.uid = owner.st_uid, .gid = owner.st_gid, .groups = {}, .name = "", .home = ""});
    if (acting) target = read_link(cwd, path);
  }
  return target && target->starts_with("pipe:") ? std::optional(*target) : std::nullopt;
}

/// Those of `candidates` whose input is the output of another of `members`.
std::set<pid_t> readers_among(const std::vector<ProcessInfo>& candidates, const std::vector<ProcessInfo>& members) {
  std::map<pid_t, std::string> inputs;
  for (const ProcessInfo& one : candidates) {
    if (auto input = members.size() > 1 ? pipe_of(one.pid, STDIN_FILENO) : std::nullopt)
      inputs[one.pid] = std::move(*input);
  }
  if (inputs.empty()) return {};
  std::map<std::string, pid_t> writers;
  for (const ProcessInfo& one : members) {
    for (const int descriptor : {STDOUT_FILENO, STDERR_FILENO}) {
      if (const auto output = pipe_of(one.pid, descriptor)) writers[*output] = one.pid;
    }
  }
  std::set<pid_t> readers;
  for (const auto& [pid, input] : inputs) {
    if (writers.contains(input) && writers[input] != pid) readers.insert(pid);
  }
  return readers;
}

/// A shell that waits takes SIGINT and SIGQUIT for a terminal's, which its children would have had too.
bool survives(pid_t shell, int signal) {
  return signal == SIGINT || signal == SIGQUIT || signal == SIGWINCH || signal == SIGURG ||
         ignores_signal(shell, signal);
}

/// Whether a signal would have no effect on a process, as SIGINT has none on what a shell starts in the background.
bool is_deaf_to(pid_t pid, int signal) {
  const bool is_harmless = signal == SIGWINCH || signal == SIGURG;
  return ignores_signal(pid, signal) || (is_harmless && !is_shell(pid) && !handles_signal(pid, signal));
}

}  // namespace

Result<> GroupStop::send(pid_t target, int signal) const {
  return rights_ ? send_signal_as(*rights_, target, signal) : send_signal(target, signal);
}

void GroupStop::tell(const ProcessInfo& member) {
  if (!told_.emplace(member.pid, member.start_time).second) return;
  if (member.pid > 0) {
    ++depth_;
    look_behind_shell(member.pid);
    --depth_;
    if (const auto current = inspect_process(member.pid); current && current->start_time != member.start_time) return;
  }
  const bool needs_term = signal_ != SIGTERM && member.pid > 0 && is_deaf_to(member.pid, signal_);
  for (const int signal : {needs_term ? SIGTERM : signal_, SIGCONT}) best_effort(send(member.pid, signal));
}

void GroupStop::look_behind_shell(pid_t member) {
  if (depth_ > most_nested_shells || !is_shell(member)) return;
  std::vector<ProcessInfo> children = live_children(member);
  // A shell has what it starts in the background ignore SIGINT. That may be meant to outlive it.
  const bool has_moved =
      children.size() == 1 && children[0].group == children[0].pid && !ignores_signal(children[0].pid, SIGINT);
  if (has_moved) {
    GroupStop& other = apart_.emplace_back(children[0].pid, signal_, rights_);
    other.leader_start_ = children[0].start_time;
    other.depth_ = depth_;
  }
  if (!survives(member, signal_)) return;
  if (has_moved) return apart_.back().tell(children[0]);
  std::erase_if(children, [&](const ProcessInfo& child) {
    return child.group != id() || (signal_ != SIGTERM && is_deaf_to(child.pid, signal_));
  });
  const std::set<pid_t> readers = readers_among(children, children);
  for (const ProcessInfo& child : children) {
    if (!readers.contains(child.pid)) tell(child);
  }
}

void GroupStop::tell_in_turn(const std::vector<ProcessInfo>& members) {
  std::vector<ProcessInfo> due = members;
  std::erase_if(due, [&](const ProcessInfo& one) {
    return told_.contains({one.pid, one.start_time}) || (one.parent != 0 && getpgid(one.parent) == id());
  });
  const std::set<pid_t> readers = readers_among(due, members);
  for (const ProcessInfo& one : due) {
    // If all read from one another, none can come last.
    if (readers.contains(one.pid) && readers.size() < members.size()) fed_at_[one.pid] = now();
    if (!fed_at_.contains(one.pid) || now() >= fed_at_[one.pid] + draining_time) tell(one);
  }
}

bool GroupStop::advance(EndingGroup::Zombies zombies) {
  const bool is_empty = advance_own(zombies);
  apart_.remove_if([&](GroupStop& other) { return other.advance(zombies); });
  return is_empty && apart_.empty();
}

bool GroupStop::advance_own(EndingGroup::Zombies zombies) {
  if (killed_at_ != never) return group_.has_ended(zombies);
  if (has_lost_its_id()) return true;
  // The pauses between looks start short, however long the leader took to die.
  if (!looked_at_) group_ = EndingGroup(id());
  if (group_.has_ended(EndingGroup::Zombies::count)) return true;
  // Groups that stop side by side share their listings of /proc.
  const auto members = live_members(id(), std::exchange(looked_at_, now()).value_or(now()));
  if (!members && !is_transient(members.error().code)) tell({.pid = -id(), .name = ""});
  if (!members) return false;
  tell_in_turn(*members);
  return members->empty() && !group_is_alive(id());
}

bool GroupStop::has_lost_its_id() const {
  if (!leader_start_) return false;
  const auto leader = inspect_process(id());
  return leader ? leader->start_time != leader_start_ : now() > looked_at_.value_or(noted_at_) + longest_unwatched;
}

Result<> GroupStop::kill() {
  apart_.remove_if([](const GroupStop& other) { return other.has_lost_its_id(); });
  for (GroupStop& other : apart_) best_effort(other.kill());
  group_ = EndingGroup::killed(id());
  killed_at_ = std::min(killed_at_, now());
  const auto sent = send(-id(), SIGKILL);
  return sent.failed_with(ESRCH) ? Result<>() : sent;
}

}  // namespace senary
