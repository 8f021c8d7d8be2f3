#pragma once

#include <list>
#include <map>
#include <set>

#include "senary/sys/child.hpp"
#include "senary/sys/processes.hpp"

namespace senary {

/// Stops a process group from the top down: a member gets the signal, once, when its parent has left the group or died.
///
/// A signal to the whole group would be wrong. A master such as Celery's or gunicorn's lets its workers finish, and a
/// worker that is signalled itself drops its task. The readers of a pipeline come after their writers, which would
/// otherwise die of SIGPIPE while they clean up.
class GroupStop {
 public:
  /// With `rights`, signals are sent with no rights but those of that user.
  GroupStop(pid_t group, int signal, std::optional<uid_t> rights = std::nullopt)
      : group_(group), signal_(signal), rights_(rights) {}

  pid_t id() const { return group_.id(); }
  Instant next_look() const { return apart_.empty() ? group_.next_look() : apart_.front().next_look(); }
  /// `never` unless `kill` has been called.
  Instant killed_at() const { return killed_at_; }

  /// For a member that the caller is about to signal, in case that is a shell.
  ///
  /// A shell passes no signal on. If it will not die of this one, its children get it from here. And if the one program
  /// that it waits for has made a group of its own, as php-fpm does, that group is stopped with this one.
  void look_behind_shell(pid_t member);

  /// Call it at `next_look`, once the leader has died. It signals the members whose turn has come, and returns whether
  /// the group is empty.
  bool advance(EndingGroup::Zombies zombies = EndingGroup::Zombies::do_not_count);

  /// Sends all members SIGKILL.
  Result<> kill();

 private:
  Result<> send(pid_t target, int signal) const;
  void tell(const ProcessInfo& member);
  /// A stop that was revoked may be long past, and the number may be another process's by now.
  bool has_lost_its_id() const;
  bool advance_own(EndingGroup::Zombies zombies);
  void tell_in_turn(const std::vector<ProcessInfo>& members);

  EndingGroup group_;
  int signal_;
  std::optional<uid_t> rights_;
  /// The pid and start time of each member that has had the signal. Without /proc, the group stands for them all.
  std::set<std::pair<pid_t, uint64_t>> told_;
  /// The readers of pipelines, each with the last time at which a writer was seen.
  std::map<pid_t, Instant> fed_at_;
  /// The groups that programs behind shells have made.
  std::list<GroupStop> apart_;
  /// In one of those, when its leader started.
  std::optional<uint64_t> leader_start_;
  Instant noted_at_ = now();
  /// How many shells have been looked behind on the way here.
  int depth_ = 0;
  std::optional<Instant> looked_at_;
  Instant killed_at_ = never;
};

}  // namespace senary
