#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>

#include "senary/sys/clock.hpp"
#include "senary/sys/result.hpp"

/// Waiting for children, and for process groups.
namespace senary {

inline constexpr pid_t any_child = -1;

struct ChildExit {
  pid_t pid = 0;
  int wait_status = 0;
};

/// A child that has ended counts until it is reaped.
bool has_child(pid_t child = any_child);

/// How a child has ended, if it has. It stays a zombie, so its pid and its group are still safe to signal.
std::optional<ChildExit> peek_exit(pid_t child = any_child);

/// Sleeps until SIGCHLD comes, and no longer than it is told. It may return sooner. False gives up the wait.
using Pause = std::function<bool(Instant until)>;

/// Reaps a child and returns its wait status. After the deadline, or once `pause` has given up, the child still runs
/// and nothing is returned. A caller that takes signals itself passes a `pause` that does so.
std::optional<int> await_child(pid_t child, Instant deadline, const Pause& pause = {});

/// The same with no deadline.
int wait_for_child(pid_t child);

/// A `child` stays a zombie if the program that we become reaps no unknown child. Init reaps an `orphan`.
enum class Parentage { child, orphan };

/// Forks, and returns true in the new process.
Result<bool> fork_helper(Parentage parentage);

/// Ends a child that may hang, by SIGTERM and half a second later SIGKILL. A negative pid also ends its process group.
void end_child(pid_t target);

/// A process group that has been told to end. No event announces that, so it is looked at, less and less often.
class EndingGroup {
 public:
  explicit EndingGroup(pid_t id) : id_(id) {}
  /// A group that has had SIGKILL gains no members, so groups that are killed together share one listing of /proc.
  static EndingGroup killed(pid_t id) {
    EndingGroup group(id);
    group.killed_at_ = group.since_;
    return group;
  }

  pid_t id() const { return id_; }
  Instant next_look() const { return next_look_; }

  enum class Zombies { count, do_not_count };
  /// Whether the group is gone. If not, this sets `next_look`. To tell zombies apart takes a listing of /proc.
  bool has_ended(Zombies zombies = Zombies::do_not_count);
  /// The same, looking until the deadline.
  bool await(Instant deadline);

 private:
  pid_t id_;
  Instant since_ = now();
  Instant next_look_ = since_;
  Instant killed_at_ = never;
};

}  // namespace senary
