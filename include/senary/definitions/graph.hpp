#pragma once

#include <map>

#include "senary/definitions/definition.hpp"

namespace senary::definitions {

/// Services by their place in `Graph::services`.
using Indices = std::vector<size_t>;
/// A flag for each service.
using Selection = std::vector<bool>;

enum class Direction { up, down };

/// A longrun or a oneshot, with bundles resolved away.
struct Node {
  Definition definition;
  /// What must be up before it; what must be down before it stops.
  Indices needs = {};
  Indices needed_by = {};
  /// The same for those with which it only keeps the order.
  Indices after = {};
  Indices before = {};
  /// The place of its record in the live state.
  size_t slot = 0;
  /// It differs between two definitions if the service has to be restarted to go from one to the other.
  uint64_t digest = 0;

  const std::string& name() const { return definition.name; }
  bool is_longrun() const { return definition.type == Type::longrun; }
  bool is_builtin() const { return definition.dir.empty(); }
  const Indices& prerequisites(Direction direction) const { return direction == Direction::up ? needs : needed_by; }
  const Indices& predecessors(Direction direction) const { return direction == Direction::up ? after : before; }
};

struct Graph {
  std::vector<Node> services;
  /// Every service, bundle and pipeline, and the services that it stands for.
  std::map<std::string, Indices> names;

  /// ENOENT for an unknown name, with the nearest known one.
  Result<Selection> select(const Strings& wanted) const;
  /// The selection and all that has to move before it can, not going through `barrier`.
  Selection closure(Selection selection, Direction direction, std::optional<size_t> barrier = std::nullopt) const;
  /// The services that a boot starts.
  Selection boot_selection() const;
  /// The service of that name, which is not a bundle.
  std::optional<size_t> find(const std::string& name) const;
};

/// Resolves names and pipelines. Unknown names, duplicates and cycles go to `findings` as errors.
Graph build_graph(const std::vector<Definition>& definitions, Findings& findings);

/// Cycles among nodes 0 to n-1, each as a path that ends where it began. Every group of nodes that reach one another
/// yields at least one, and no two share a node.
std::vector<Indices> find_cycles(const std::vector<Indices>& edges);

/// Hands out services as their prerequisites are done. It only keeps count; the caller does the work.
class DependencyOrder {
 public:
  DependencyOrder(const Graph& graph, Selection moving, Direction direction);

  /// A service that may move now, once each.
  std::optional<size_t> next();
  /// Frees what waited for `service`.
  void done(size_t service);
  /// It is not going to be done, and so neither is what needs it. Frees what only comes after those.
  void abandon(size_t service);
  /// False too for one that is not moving.
  bool has_handed_out(size_t service) const { return moving_[service] && !unstarted_[service]; }
  bool is_abandoned(size_t service) const { return abandoned_[service]; }
  /// The services that have not been handed out.
  Indices left() const;

 private:
  void release(const Indices& waiters);

  const Graph& graph_;
  Direction direction_;
  Selection moving_;
  Selection unstarted_;
  Selection abandoned_;
  Indices waiting_for_;
  Indices free_;
  size_t handed_out_ = 0;
};

}  // namespace senary::definitions
