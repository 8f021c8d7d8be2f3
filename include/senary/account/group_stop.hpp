#pragma once

#include <set>

#include "senary/sys/child.hpp"
#include "senary/sys/processes.hpp"

namespace senary {

/// Stops a process group from the top down: a member gets the signal, once, when its parent has left the group or died.
///
/// A signal to the whole group would be wrong. A master such as Celery's or gunicorn's lets its workers finish, and a
/// worker that is signalled itself drops its task.
class GroupStop {
 public:
  /// With `rights`, signals are sent with no rights but those of that user.
  GroupStop(pid_t group, int signal, std::optional<uid_t> rights = std::nullopt)
      : group_(group), signal_(signal), rights_(rights) {}

  pid_t id() const { return group_.id(); }
  Instant next_look() const { return group_.next_look(); }
  /// `never` unless `kill` has been called.
  Instant killed_at() const { return killed_at_; }

  /// For a member that the caller is about to signal. A shell neither passes SIGINT or SIGQUIT on nor dies of them
  /// while it waits, since it expects a terminal to have sent them to its children too. So those get the signal from
  /// here.
  void tell_children_of_shell(pid_t member);

  /// Call it at `next_look`, once the leader has died. It signals the members whose turn has come, and returns whether
  /// the group is empty.
  bool advance(EndingGroup::Zombies zombies = EndingGroup::Zombies::do_not_count);

  /// Sends all members SIGKILL.
  Result<> kill();

 private:
  Result<> send(pid_t target, int signal) const;
  void tell(const ProcessInfo& member);

  EndingGroup group_;
  int signal_;
  std::optional<uid_t> rights_;
  /// The pid and start time of each member that has had the signal. Without /proc, the group stands for them all.
  std::set<std::pair<pid_t, uint64_t>> told_;
  std::optional<Instant> looked_at_;
  Instant killed_at_ = never;
};

}  // namespace senary
