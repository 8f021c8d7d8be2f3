#pragma once

#include "senary/rc/live.hpp"

/// What `senary apply` has to do to get from the running services to new definitions, as a pure function.
namespace senary::rc {

/// How a service of the old graph is doing.
struct Observed {
  enum class Kind {
    /// It is down because someone wants that, or it was never asked for.
    stopped,
    /// It is down, and nobody wants that: it is pending, or the boot or a restart left it behind.
    overdue,
    /// It has failed, given up or been skipped. Only a change to it earns it another try.
    ended,
    /// A longrun that is wanted up, or a oneshot that is done.
    running,
  };
  Kind kind = Kind::stopped;
  /// What needs it may start.
  bool is_serving = false;
  bool has_process = false;
  Record record = {};
};

/// A line of the plan.
struct Change {
  enum class Action { remove, stop, add, update, start, restart, wait };
  Action action;
  std::string name;
  std::string reason;
};
const char* name_of(Change::Action action);

struct Plan {
  /// By the old graph.
  Selection to_stop;

  struct Successor {
    /// The old service of the same name and type.
    std::optional<size_t> former;
    /// It is new, or its definition differs.
    bool is_changed = false;
    /// Set for all that is to start, now or once its needs allow.
    Pending pending = Pending::none;
    bool starts = false;
  };
  /// By the new graph.
  std::vector<Successor> services;

  /// What leaves comes first, and then the rest in the order of starting.
  std::vector<Change> changes;
  /// Something cannot start because a service that it needs has failed.
  bool is_held_by_failure = false;
};

/// Both graphs have their digests, and no cycle.
Plan make_plan(const Graph& old_graph, const std::vector<Observed>& observed, const Graph& new_graph);

}  // namespace senary::rc
