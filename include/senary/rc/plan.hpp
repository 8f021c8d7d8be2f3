#pragma once

#include "senary/rc/graph.hpp"
#include "senary/rc/record.hpp"

/// What a command has to do to the running services, as a pure function.
namespace senary::rc {

struct Request {
  enum class Verb { start, stop, restart, apply };

  Verb verb = Verb::apply;
  /// Empty for `apply`, the only verb whose new graph is not the old one.
  Selection named = {};
  bool spares_dependants = false;
  /// The oneshot whose command makes the request, and those whose commands have started that one. They cannot be waited
  /// for, so they stay as they are.
  Indices callers = {};
  /// Another command is stopping something that the callers need, and so may be waiting for them.
  bool are_callers_awaited = false;
  /// The boot is still going to start what it owes.
  bool is_booting = false;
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
  /// By the old graph: what stops, and which of that is not waited for if its `up` is still running.
  Selection to_stop;
  Selection to_cut_short;

  struct Successor {
    /// The old service of the same name and type.
    std::optional<size_t> former;
    /// It is new, or its definition differs.
    bool is_changed = false;
    /// What its record is to say.
    Owed owed = Owed::none;
    /// It is started now, or waited for.
    bool starts = false;
  };
  /// By the new graph.
  std::vector<Successor> services;

  /// What leaves comes first, and then the rest in the order of starting. What was named is left out.
  std::vector<Change> changes;
  /// Something cannot start because a service that it needs has failed.
  bool is_held_by_failure = false;
};

/// Both graphs have their digests, and no cycle. `observed` is by the old one.
Plan make_plan(const Request& request, const Graph& old_graph, const std::vector<Assessment>& observed,
               const Graph& new_graph);

}  // namespace senary::rc
