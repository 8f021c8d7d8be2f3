#include "senary/definitions/graph.hpp"

#include <set>

#include "support/test.hpp"

namespace senary::test {
namespace {

using definitions::Direction;
using definitions::Indices;
using Edges = std::vector<Indices>;
using Reach = std::vector<definitions::Selection>;

constexpr unsigned seeds = 300;

/// Without `cyclic`, edges only go down a random ranking of the nodes.
Edges random_edges(std::mt19937& random, bool cyclic) {
  Edges edges(1 + random() % 14);
  Indices rank(edges.size());
  for (size_t& one : rank) one = random();
  for (size_t count = random() % (2 * edges.size() + 1); count > 0; --count) {
    const size_t from = random() % edges.size();
    const size_t to = random() % edges.size();
    if (cyclic || rank[to] < rank[from]) edges[from].push_back(to);
  }
  return edges;
}

/// Whether a path of one edge or more leads from each node to each, by Warshall's algorithm.
Reach reach_of(const Edges& edges) {
  Reach reach(edges.size(), definitions::Selection(edges.size()));
  for (size_t from = 0; from < edges.size(); ++from) {
    for (const size_t to : edges[from]) reach[from][to] = true;
  }
  for (size_t via = 0; via < edges.size(); ++via) {
    for (auto& row : reach) {
      for (size_t to = 0; to < edges.size(); ++to) row[to] = row[to] || (row[via] && reach[via][to]);
    }
  }
  return reach;
}

bool has_edge(const Edges& edges, size_t from, size_t to) {
  return std::count(edges[from].begin(), edges[from].end(), to) != 0;
}

/// Each node is named by its number. A bundle's edges are its contents, and a service's its dependencies.
std::vector<definitions::Definition> define(const Edges& edges, std::mt19937& random) {
  std::vector<definitions::Definition> all;
  for (size_t node = 0; node < edges.size(); ++node) {
    definitions::Definition one{
        .name = std::to_string(node), .dir = text("/{}", node), .type = static_cast<definitions::Type>(random() % 3)};
    for (const size_t to : edges[node])
      (one.type == definitions::Type::bundle ? one.contents : one.dependencies)
          .push_back({std::to_string(to), one.dir});
    all.push_back(std::move(one));
  }
  return all;
}

/// Runs a schedule, finishing what is under way in a random order. Returns the nodes that moved. Calls `on_start` for
/// each, with those that have finished by then.
std::set<size_t> play(const definitions::Graph& graph, definitions::DependencyOrder schedule, std::mt19937& random,
                      const std::function<void(size_t, const std::set<size_t>&)>& on_start) {
  const auto node_of = [&](size_t service) { return std::stoul(graph.services[service].name()); };
  std::set<size_t> finished;
  for (Indices running;; running.pop_back()) {
    while (const auto service = schedule.next()) {
      on_start(node_of(*service), finished);
      running.push_back(*service);
    }
    if (running.empty()) break;
    std::swap(running[random() % running.size()], running.back());
    schedule.done(running.back());
    REQUIRE(finished.insert(node_of(running.back())).second);
  }
  REQUIRE(schedule.left().empty());
  return finished;
}

}  // namespace

TEST_CASE("a transition moves just what it must, each service after all that it waits for", "[graph]") {
  const Direction direction = GENERATE(Direction::up, Direction::down);
  for (unsigned seed = 0; seed < seeds; ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    const Edges edges = random_edges(random, false);
    const Reach reach = reach_of(edges);
    const auto all = define(edges, random);
    definitions::Findings findings;
    const definitions::Graph graph = definitions::build_graph(all, findings);
    REQUIRE(findings.all().empty());
    if (graph.services.empty()) continue;

    const auto waited_for_by = [&](size_t node) {
      std::set<size_t> others;
      for (size_t other = 0; other < all.size(); ++other) {
        if (all[other].type != definitions::Type::bundle &&
            (direction == Direction::up ? reach[node][other] : reach[other][node]))
          others.insert(other);
      }
      return others;
    };
    // Going up, a bundle stands for all that it reaches. Going down, only a service is so simple to predict.
    const size_t target = direction == Direction::up
                              ? random() % all.size()
                              : std::stoul(graph.services[random() % graph.services.size()].name());
    std::set<size_t> expected = waited_for_by(target);
    if (all[target].type != definitions::Type::bundle) expected.insert(target);

    const definitions::DependencyOrder schedule(graph, graph.closure(must(graph.select({all[target].name})), direction),
                                                direction);
    const auto moved = play(graph, schedule, random, [&](size_t node, const std::set<size_t>& finished) {
      for (const size_t other : waited_for_by(node)) REQUIRE(finished.contains(other));
    });
    REQUIRE(moved == expected);
  }
}

TEST_CASE("every knot of a graph yields a cycle, and every cycle is a real path", "[graph]") {
  size_t found = 0;
  for (unsigned seed = 0; seed < seeds; ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    const Edges edges = random_edges(random, true);
    const Reach reach = reach_of(edges);
    const auto cycles = definitions::find_cycles(edges);
    std::set<size_t> used;
    for (const Indices& cycle : cycles) {
      REQUIRE(cycle.size() >= 2);
      REQUIRE(cycle.front() == cycle.back());
      for (size_t step = 1; step < cycle.size(); ++step) {
        REQUIRE(has_edge(edges, cycle[step - 1], cycle[step]));
        REQUIRE(used.insert(cycle[step]).second);
      }
    }
    for (size_t node = 0; node < edges.size(); ++node) {
      const auto in_its_knot = [&](size_t other) { return reach[node][other] && reach[other][node]; };
      REQUIRE(std::any_of(used.begin(), used.end(), in_its_knot) == reach[node][node]);
    }
    found += cycles.size();
  }
  CHECK(found > seeds / 2);
}

TEST_CASE("cycles through services and bundles are errors that spell out the path", "[graph]") {
  for (unsigned seed = 0; seed < seeds; ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    const Edges edges = random_edges(random, true);
    definitions::Findings findings;
    definitions::build_graph(define(edges, random), findings);
    REQUIRE(findings.all().size() == definitions::find_cycles(edges).size());
    REQUIRE(findings.has_errors() == !findings.all().empty());
    for (const auto& finding : findings.all()) {
      const Strings path = split(finding.cause.substr(finding.cause.find(':')), ": ->");
      REQUIRE(path.front() == path.back());
      for (size_t step = 1; step < path.size(); ++step)
        REQUIRE(has_edge(edges, std::stoul(path[step - 1]), std::stoul(path[step])));
    }
  }
}

TEST_CASE("a very long cycle does not exhaust the stack", "[graph]") {
  Edges edges(200000);
  for (size_t node = 0; node < edges.size(); ++node) edges[node] = {(node + 1) % edges.size()};
  const auto cycles = definitions::find_cycles(edges);
  REQUIRE(cycles.size() == 1);
  CHECK(cycles[0].size() == edges.size() + 1);
}

}  // namespace senary::test
