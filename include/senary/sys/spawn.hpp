#pragma once

#include <functional>
#include <vector>

#include "senary/sys/child.hpp"
#include "senary/sys/exec.hpp"

namespace senary {

/// Gives a child our descriptor `from` as its descriptor `to`.
struct Redirection {
  int from;
  int to;
};

enum class Grouping { inherited, own_group, own_session };

/// What a child writes about itself as its first act.
struct Birth {
  int64_t pid;
  /// Nanoseconds.
  int64_t since_boot;
};

struct SpawnRequest {
  Strings arguments;
  Program::Options options = {};
  int directory = AT_FDCWD;
  std::vector<Redirection> redirections = {};
  Grouping grouping = Grouping::inherited;
  bool new_pid_namespace = false;
  /// Where to write the child's Birth, if anywhere.
  int birth_record = -1;
  /// Runs in the child, once it holds no private descriptor of ours. It may change the child's identity.
  std::function<Result<>()> prepare = {};
  /// Runs in the child after `prepare` and may wait for ever, so the spawn counts as a success before it.
  std::function<Result<>()> await = {};
};

/// A new child, which starts with no signal blocked and the descriptor limit that we inherited.
struct Child {
  pid_t pid = 0;
  /// Set if the exec is still to come. It turns readable once `spawn_outcome` is known.
  Fd report;
};

/// Starts a child. With neither `prepare` nor `await` it shares our memory until the exec, and the outcome is known
/// at once. Otherwise another user could stall it, so nothing waits for it.
Result<Child> start_child(const SpawnRequest& request);

/// Reads a child's report without waiting. A child that has reported no error counts as started.
Result<> spawn_outcome(FdView report);

/// Starts a child and waits until it has executed its program.
Result<pid_t> spawn(const SpawnRequest& request);

/// For a process that will hold many descriptors: makes the cost of `start_child` independent of their number.
/// Call it before opening them.
void prepare_for_many_descriptors();
/// Undoes that, in a forked child that closes what it inherited.
void forget_descriptor_staging();

}  // namespace senary
