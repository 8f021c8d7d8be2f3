#include "senary/definitions/graph.hpp"

#include <algorithm>
#include <set>

namespace senary::definitions {
namespace {

void sort_unique(Indices& indices) {
  const std::set<size_t> unique(indices.begin(), indices.end());
  indices.assign(unique.begin(), unique.end());
}

Direction opposite(Direction direction) { return direction == Direction::up ? Direction::down : Direction::up; }

template <class Map>
Strings keys_of(const Map& map) {
  Strings keys;
  for (const auto& entry : map) keys.push_back(entry.first);
  return keys;
}

/// Works on definitions by their place in `all_`, to which pipelines are added as bundles.
class Builder {
 public:
  Builder(std::vector<Definition> definitions, Findings& findings)
      : all_(std::move(definitions)), findings_(findings) {}

  Graph build() {
    for (size_t index = 0; index < all_.size(); ++index) declare(index, all_[index].dir);
    has_absent_longrun_ = std::any_of(all_.begin(), all_.end(), [](const auto& one) { return one.instances == 0U; });
    connect_pipelines();
    for (const Definition& definition : all_) edges_.push_back(resolve(definition));
    for (const Definition& definition : all_) order_edges_.push_back(resolve_order(definition));
    report_cycles();

    Graph graph;
    service_of_.assign(all_.size(), SIZE_MAX);
    for (const auto& [name, index] : places_) {
      if (all_[index].type == Type::bundle) continue;
      service_of_[index] = graph.services.size();
      graph.services.push_back({all_[index]});
    }
    for (const auto& [name, index] : places_) graph.names[name] = members(index);
    for (const auto& [name, index] : places_) link(graph, index);
    return graph;
  }

 private:
  void declare(size_t index, const std::string& path) {
    const std::string& name = all_[index].name;
    if (name.starts_with("s6rc-") || name.starts_with("s6-rc-") || name.find('\n') != std::string::npos) {
      findings_.error(path, "a name may not hold a newline or start with s6rc- or s6-rc-", "rename it");
    }
    const auto [earlier, is_new] = places_.emplace(name, index);
    if (is_new) return;
    const std::string& other = all_[earlier->second].dir;
    findings_.error(path,
                    text("the name {} is already taken by {}", name, other.empty() ? "a built-in service" : other),
                    "rename it");
  }

  /// The longrun that the file `file` of `from` names.
  const Definition* pipeline_peer(const Definition& from, const char* file, const std::string& name) {
    const auto place = places_.find(name);
    if (place != places_.end() && all_[place->second].type == Type::longrun) return &all_[place->second];
    findings_.error(text("{}/{}", from.dir, file), text("{} is not a longrun", quote(name)),
                    "name an existing longrun" + (place == places_.end() ? suggestion(name, keys_of(places_)) : ""));
    return nullptr;
  }

  void connect_pipelines() {
    const size_t written = all_.size();
    for (Definition& one : all_) {
      for (const auto& name : one.consumer_for) {
        const Definition* producer = pipeline_peer(one, "consumer-for", name);
        if (producer == nullptr || producer->producer_for == one.name) continue;
        findings_.error(one.dir + "/consumer-for",
                        text("the pipeline is half declared: {} is not a producer for {}", name, one.name),
                        text("write {} in {}/producer-for", one.name, producer->dir));
      }
      const Definition* consumer =
          one.producer_for.empty() ? nullptr : pipeline_peer(one, "producer-for", one.producer_for);
      if (consumer == nullptr) continue;
      one.dependencies.push_back({consumer->name, one.dir + "/producer-for"});
      if (std::find(consumer->consumer_for.begin(), consumer->consumer_for.end(), one.name) !=
          consumer->consumer_for.end())
        continue;
      findings_.error(one.dir + "/producer-for",
                      text("the pipeline is half declared: {} is not a consumer for {}", consumer->name, one.name),
                      text("add {} to {}/consumer-for", one.name, consumer->dir));
    }
    for (size_t index = 0; index < written; ++index) {
      const Definition& last = all_[index];
      if (last.pipeline_name.empty() || last.consumer_for.empty() || !last.producer_for.empty()) continue;
      const std::string path = last.dir + "/pipeline-name";
      all_.push_back({.name = last.pipeline_name, .dir = path, .contents = pipeline_of(last)});
      declare(all_.size() - 1, path);
    }
  }

  std::vector<Reference> pipeline_of(const Definition& last) const {
    std::vector<Reference> stages{{last.name, ""}};
    for (size_t next = 0; next < stages.size() && stages.size() <= all_.size(); ++next) {
      const Definition& consumer = all_[places_.at(stages[next].name)];
      for (const auto& name : consumer.consumer_for) {
        if (places_.contains(name) && all_[places_.at(name)].producer_for == consumer.name)
          stages.push_back({name, ""});
      }
    }
    return stages;
  }

  Indices resolve(const Definition& definition) {
    const bool is_bundle = definition.type == Type::bundle;
    Indices targets;
    for (const auto& [name, path] : is_bundle ? definition.contents : definition.dependencies) {
      if (const auto place = places_.find(name); place != places_.end()) {
        targets.push_back(place->second);
      } else if (definition.instance <= 1) {
        // Finding the nearest name takes a pass over them all.
        const std::string hint = ++unknown_names_ <= 20 ? suggestion(name, keys_of(places_)) : "";
        findings_.error(path, text("unknown {} {}", is_bundle ? "service" : "dependency", quote(name)),
                        "define it or remove the entry" + hint);
      }
    }
    return targets;
  }

  Indices resolve_order(const Definition& definition) {
    Indices targets;
    for (const auto& [name, path] : definition.after) {
      if (places_.contains(name)) targets.push_back(places_.at(name));
      if (places_.contains(name) || definition.instance > 1) continue;
      const std::string hint = ++unknown_names_ <= 20 ? suggestion(name, keys_of(places_)) : "";
      findings_.warning(path, text("it is ignored, since there is no {}", quote(name)),
                        "define it or remove the entry" + hint);
    }
    return targets;
  }

  void report_cycles() {
    std::vector<Indices> edges = edges_;
    for (size_t index = 0; index < edges.size(); ++index)
      edges[index].insert(edges[index].end(), order_edges_[index].begin(), order_edges_[index].end());
    for (const Indices& cycle : find_cycles(edges)) {
      Strings names;
      std::string path;
      for (size_t step = 0; step < cycle.size(); ++step) {
        const Definition& definition = all_[cycle[step]];
        names.push_back(definition.name);
        for (const auto* references : {&definition.contents, &definition.dependencies, &definition.after}) {
          for (const auto& reference : *references) {
            if (path.empty() && step + 1 < cycle.size() && reference.name == all_[cycle[step + 1]].name)
              path = reference.path;
          }
        }
      }
      findings_.error(path, "dependency cycle: " + join(names, " -> "), "remove one of these links");
    }
  }

  /// The services that a definition stands for. A longrun with no copies is a bundle of what it needs, and those count
  /// only for what needs it in turn.
  Indices members(size_t root, bool as_dependency = false) const {
    if (all_[root].type != Type::bundle) return {service_of_[root]};
    Indices services;
    Selection seen(all_.size());
    for (Indices pending{root}; !pending.empty();) {
      const size_t index = pending.back();
      pending.pop_back();
      if (seen[index] || (all_[index].instances == 0U && !as_dependency)) continue;
      seen[index] = true;
      if (all_[index].type == Type::bundle) {
        pending.insert(pending.end(), edges_[index].begin(), edges_[index].end());
      } else {
        services.push_back(service_of_[index]);
      }
    }
    sort_unique(services);
    return services;
  }

  void link(Graph& graph, size_t index) const {
    if (all_[index].essential) {
      for (const size_t member : graph.names[all_[index].name]) graph.services[member].definition.essential = true;
    }
    if (all_[index].type == Type::bundle) return;
    Indices& needs = graph.services[service_of_[index]].needs;
    for (const size_t target : edges_[index]) {
      const Indices stands_for = has_absent_longrun_ ? members(target, true) : graph.names[all_[target].name];
      needs.insert(needs.end(), stands_for.begin(), stands_for.end());
    }
    sort_unique(needs);
    for (const size_t need : needs) graph.services[need].needed_by.push_back(service_of_[index]);
    Indices& after = graph.services[service_of_[index]].after;
    for (const size_t target : order_edges_[index])
      after.insert(after.end(), graph.names[all_[target].name].begin(), graph.names[all_[target].name].end());
    sort_unique(after);
    for (const size_t earlier : after) graph.services[earlier].before.push_back(service_of_[index]);
  }

  std::vector<Definition> all_;
  Findings& findings_;
  std::map<std::string, size_t> places_;
  /// A bundle's contents, or a service's dependencies.
  std::vector<Indices> edges_;
  std::vector<Indices> order_edges_;
  Indices service_of_;
  size_t unknown_names_ = 0;
  bool has_absent_longrun_ = false;
};

}  // namespace

Graph build_graph(const std::vector<Definition>& definitions, Findings& findings) {
  return Builder(definitions, findings).build();
}

std::vector<Indices> find_cycles(const std::vector<Indices>& edges) {
  std::vector<Indices> cycles;
  Indices next_edge(edges.size());
  Selection visited(edges.size());
  Selection reported(edges.size());
  Selection on_path(edges.size());
  for (size_t root = 0; root < edges.size(); ++root) {
    if (visited[root]) continue;
    for (Indices path{root}; !path.empty();) {
      const size_t node = path.back();
      visited[node] = on_path[node] = true;
      if (next_edge[node] == edges[node].size()) {
        on_path[node] = false;
        path.pop_back();
        continue;
      }
      const size_t target = edges[node][next_edge[node]++];
      if (!visited[target]) path.push_back(target);
      if (!on_path[target] || reported[node] || reported[target]) continue;
      Indices cycle(std::find(path.begin(), path.end(), target), path.end());
      if (std::any_of(cycle.begin(), cycle.end(), [&](size_t one) { return reported[one]; })) continue;
      for (const size_t one : cycle) reported[one] = true;
      cycle.push_back(target);
      cycles.push_back(std::move(cycle));
    }
  }
  return cycles;
}

Result<Selection> Graph::select(const Strings& wanted) const {
  Selection selection(services.size());
  for (const auto& name : wanted) {
    const auto found = names.find(name);
    if (found == names.end())
      return failure(ENOENT, "{} is not a known service or bundle{}", name, suggestion(name, keys_of(names)));
    for (const size_t member : found->second) selection[member] = true;
  }
  return selection;
}

Selection Graph::closure(Selection selection, Direction direction, std::optional<size_t> barrier) const {
  Indices pending;
  for (size_t index = 0; index < services.size(); ++index) {
    if (selection[index]) pending.push_back(index);
  }
  while (!pending.empty()) {
    const Node& service = services[pending.back()];
    pending.pop_back();
    for (const size_t other : service.prerequisites(direction)) {
      if (other == barrier || selection[other]) continue;
      pending.push_back(other);
      selection[other] = true;
    }
  }
  return selection;
}

Selection Graph::boot_selection() const {
  return closure(select({builtin::top}).value_or(Selection(services.size())), Direction::up);
}

std::optional<size_t> Graph::find(const std::string& name) const {
  const auto found = names.find(name);
  if (found == names.end() || found->second.size() != 1 || services[found->second[0]].name() != name)
    return std::nullopt;
  return found->second[0];
}

DependencyOrder::DependencyOrder(const Graph& graph, Selection moving, Direction direction)
    : graph_(graph),
      direction_(direction),
      moving_(std::move(moving)),
      unstarted_(moving_),
      abandoned_(moving_.size()),
      waiting_for_(graph.services.size()) {
  for (size_t index = 0; index < unstarted_.size(); ++index) {
    if (!unstarted_[index]) continue;
    for (const size_t other : graph.services[index].prerequisites(direction))
      waiting_for_[index] += unstarted_[other] ? 1 : 0;
    for (const size_t other : graph.services[index].predecessors(direction))
      waiting_for_[index] += unstarted_[other] ? 1 : 0;
    if (waiting_for_[index] == 0) free_.push_back(index);
  }
}

std::optional<size_t> DependencyOrder::next() {
  if (handed_out_ == free_.size()) return std::nullopt;
  unstarted_[free_[handed_out_]] = false;
  return free_[handed_out_++];
}

void DependencyOrder::release(const Indices& waiters) {
  for (const size_t other : waiters) {
    if (unstarted_[other] && --waiting_for_[other] == 0) free_.push_back(other);
  }
}

void DependencyOrder::done(size_t service) {
  release(graph_.services[service].prerequisites(opposite(direction_)));
  if (!abandoned_[service]) release(graph_.services[service].predecessors(opposite(direction_)));
}

void DependencyOrder::abandon(size_t service) {
  for (Indices pending{service}; !pending.empty();) {
    const size_t lost = pending.back();
    pending.pop_back();
    if (!moving_[lost] || abandoned_[lost]) continue;
    abandoned_[lost] = true;
    release(graph_.services[lost].predecessors(opposite(direction_)));
    const Indices& held = graph_.services[lost].prerequisites(opposite(direction_));
    pending.insert(pending.end(), held.begin(), held.end());
  }
}

Indices DependencyOrder::left() const {
  Indices indices;
  for (size_t index = 0; index < unstarted_.size(); ++index) {
    if (unstarted_[index]) indices.push_back(index);
  }
  return indices;
}

}  // namespace senary::definitions
