#include "senary/rc/plan.hpp"

#include <set>

#include "support/test.hpp"

namespace senary::test {
namespace {

using rc::Owed;
using rc::Standing;
using Verb = rc::Request::Verb;

struct Service {
  bool is_longrun = true;
  bool is_in_user = true;
  /// Only services of a lower name, so that there is no cycle.
  std::set<std::string> needs = {};
  unsigned edits = 0;

  bool has_definition_of(const Service& other) const {
    return is_longrun == other.is_longrun && needs == other.needs && edits == other.edits;
  }
};
using Services = std::map<std::string, Service>;

rc::Graph graph_of(const Services& services) {
  std::vector<rc::Definition> all{{.name = definitions::builtin::top}};
  for (const auto& [name, service] : services) {
    if (service.is_in_user) all[0].contents.push_back({name, ""});
    all.push_back({.name = name,
                   .dir = name,
                   .type = service.is_longrun ? definitions::Type::longrun : definitions::Type::oneshot});
    for (const auto& need : service.needs) all.back().dependencies.push_back({need, ""});
  }
  definitions::Findings findings;
  rc::Graph graph = definitions::build_graph(all, findings);
  REQUIRE(findings.all().empty());
  for (rc::Node& node : graph.services) {
    const Service& service = services.at(node.name());
    node.digest =
        std::hash<std::string>()(text("{} {}", service.edits, join({service.needs.begin(), service.needs.end()}, " ")));
  }
  return graph;
}

/// Adds, removes, edits and rewires each of twelve services with a chance of one in `odds`.
Services edited(Services services, std::mt19937& random, unsigned odds) {
  const auto happens = [&] { return random() % odds == 0; };
  for (char letter = 'a'; letter < 'm'; ++letter) {
    const std::string name(1, letter);
    const bool is_new = !services.contains(name);
    if (is_new ? !happens() : odds > 1 && happens()) {
      services.erase(name);
      continue;
    }
    Service& service = services[name];
    if (is_new || happens()) service.is_longrun = random() % 3 != 0;
    if (is_new || happens()) service.is_in_user = random() % 4 != 0;
    if (happens()) ++service.edits;
    for (const auto& [other, unused] : is_new || happens() ? services : Services()) {
      if (other < name && random() % 4 == 0) service.needs.insert(other);
    }
    std::erase_if(service.needs, [&](const std::string& need) { return !services.contains(need); });
  }
  return services;
}

rc::Assessment running() { return rc::assess({.state = rc::State::up}, nullptr); }

std::vector<rc::Assessment> observed_with(const rc::Selection& up) {
  std::vector<rc::Assessment> all;
  for (const bool is_up : up) all.push_back(is_up ? running() : rc::Assessment());
  return all;
}

/// How the new graph's services stand once the plan has been carried out, or once only its stops have.
std::vector<rc::Assessment> after(const rc::Plan& plan, const std::vector<rc::Assessment>& before, bool has_started) {
  std::vector<rc::Assessment> all;
  for (const rc::Plan::Successor& successor : plan.services) {
    const bool is_untouched = successor.former && !plan.to_stop[*successor.former];
    rc::Record record = is_untouched ? before[*successor.former].record : rc::Record();
    record.owed = successor.owed;
    all.push_back(successor.starts && has_started ? running() : rc::assess(record, nullptr));
  }
  return all;
}

rc::Selection up_among(const std::vector<rc::Assessment>& all) {
  rc::Selection up;
  for (const rc::Assessment& seen : all) up.push_back(seen.standing == Standing::up);
  return up;
}

constexpr unsigned seeds = 400;

}  // namespace

TEST_CASE("after a plan, just what a boot would start is up, and no more has moved than had to", "[plan]") {
  size_t restarts = 0;
  for (unsigned seed = 0; seed < seeds; ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    const Services old_services = edited({}, random, 1);
    const Services new_services = edited(old_services, random, 8);
    const rc::Graph old_graph = graph_of(old_services);
    const rc::Graph graph = graph_of(new_services);
    const auto before = observed_with(old_graph.boot_selection());
    const rc::Plan plan = rc::make_plan({}, old_graph, before, graph);
    const rc::Selection wanted = graph.boot_selection();
    REQUIRE(up_among(after(plan, before, true)) == wanted);

    std::set<std::string> disturbed;
    for (const auto& [name, service] : new_services) {
      const auto former = old_graph.find(name);
      if (!former || !before[*former].is_serving()) continue;
      const bool is_changed = !service.has_definition_of(old_services.at(name));
      const bool is_reached = std::any_of(service.needs.begin(), service.needs.end(),
                                          [&](const std::string& need) { return disturbed.contains(need); });
      if (is_changed || is_reached) disturbed.insert(name);
      const bool must_stop = is_changed || (is_reached && service.is_longrun) || !wanted[*graph.find(name)];
      REQUIRE(plan.to_stop[*former] == must_stop);
      restarts += must_stop ? 1 : 0;
    }
    for (const auto& [name, service] : old_services) {
      if (!new_services.contains(name)) REQUIRE(plan.to_stop[*old_graph.find(name)]);
    }
  }
  CHECK(restarts > seeds);
}

TEST_CASE("a plan leaves stopped what was stopped, starts nothing without its needs, and settles", "[plan]") {
  size_t waits = 0;
  for (unsigned seed = 0; seed < seeds; ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    const Services old_services = edited({}, random, 1);
    const rc::Graph old_graph = graph_of(old_services);
    const rc::Graph graph = graph_of(edited(old_services, random, 5));
    const rc::Selection in_boot = old_graph.boot_selection();
    rc::Selection stopped(in_boot.size());
    stopped[random() % stopped.size()] = true;
    stopped = old_graph.closure(stopped, rc::Direction::down);
    rc::Selection up = in_boot;
    for (size_t service = 0; service < up.size(); ++service) up[service] = up[service] && !stopped[service];
    const auto before = observed_with(up);

    const rc::Plan plan = rc::make_plan({}, old_graph, before, graph);
    const auto result = after(plan, before, true);
    for (size_t service = 0; service < result.size(); ++service) {
      const rc::Plan::Successor& successor = plan.services[service];
      if (successor.former && in_boot[*successor.former] && stopped[*successor.former]) REQUIRE(!successor.starts);
      for (const size_t need : successor.starts ? graph.services[service].needs : rc::Indices())
        REQUIRE(result[need].standing == Standing::up);
      waits += successor.owed != Owed::none && !successor.starts ? 1 : 0;
    }
    const rc::Plan again = rc::make_plan({}, graph, result, graph);
    for (const rc::Change& change : again.changes) REQUIRE(change.action == rc::Change::Action::wait);

    // A run that is killed once the new graph is live leaves the starts to the next.
    const auto interrupted = after(plan, before, false);
    REQUIRE(up_among(after(rc::make_plan({}, graph, interrupted, graph), interrupted, true)) == up_among(result));
  }
  CHECK(waits > seeds / 20);
}

TEST_CASE("whatever is started, stopped and restarted, all is up but what was stopped and what needs that", "[plan]") {
  size_t returns = 0;
  for (unsigned seed = 0; seed < seeds; ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    Services services = edited({}, random, 1);
    for (auto& [name, service] : services) service.is_in_user = true;
    const rc::Graph graph = graph_of(services);
    rc::Selection stopped(graph.services.size());
    auto seen = observed_with(graph.boot_selection());
    for (int count = 0; count < 8; ++count) {
      rc::Request request{.verb = static_cast<Verb>(random() % 4), .named = rc::Selection(stopped.size())};
      request.named[random() % stopped.size()] = request.verb != Verb::apply;
      const rc::Selection needed = graph.closure(request.named, rc::Direction::up);
      const rc::Selection above = graph.closure(request.named, rc::Direction::down);
      const rc::Plan plan = rc::make_plan(request, graph, seen, graph);
      for (size_t service = 0; service < stopped.size(); ++service) {
        const bool is_up = seen[service].standing == Standing::up;
        stopped[service] = request.verb == Verb::stop ? stopped[service] || request.named[service]
                                                      : stopped[service] && !needed[service];
        if (is_up) REQUIRE(plan.to_stop[service] == (above[service] && request.verb != Verb::start));
        returns += !is_up && !needed[service] && plan.services[service].starts ? 1 : 0;
      }
      seen = after(plan, seen, true);
      rc::Selection expected = graph.closure(stopped, rc::Direction::down);
      expected.flip();
      REQUIRE(up_among(seen) == expected);
    }
  }
  CHECK(returns > seeds / 10);
}

TEST_CASE("a longrun stands as its supervisor has it, and its record says why it is down", "[plan]") {
  const WallTime recorded = wall_now();
  const auto standing = [&](rc::Record record, Status status, size_t later_deaths = 0) {
    record.changed_at = recorded;
    control::Observation seen{.status = status, .history = {}, .notifies_readiness = true, .has_down_file = true};
    seen.deaths.assign(later_deaths, {.at = recorded + 1s});
    return rc::assess(record, &seen).standing;
  };
  Status ready;
  ready.pid = 2;
  ready.want_up = true;
  Status unready = ready;
  unready.ready = false;
  CHECK(standing({.state = rc::State::failed}, ready) == Standing::up);
  CHECK(standing({.state = rc::State::up}, unready) == Standing::starting);
  CHECK(standing({.state = rc::State::stopping}, ready) == Standing::starting);
  CHECK(standing({.state = rc::State::stopping}, ready, 1) == Standing::up);
  CHECK(standing({.state = rc::State::up}, {}) == Standing::stopped);
  CHECK(standing({.state = rc::State::up, .must_stop = true, .requester = 1}, ready) == Standing::stopped);
  CHECK(standing({.state = rc::State::up, .must_stop = true}, ready) == Standing::up);
  CHECK(standing({.owed = Owed::request, .requester = 1}, {}) == Standing::owed);
  CHECK(standing({.owed = Owed::request}, {}) == Standing::stopped);
  // A run by hand outdates the record. The end of the run that it was made about does not.
  CHECK(standing({.owed = Owed::boot}, {}, 1) == Standing::stopped);
  CHECK(standing({.state = rc::State::stopping, .owed = Owed::restart}, {}, 1) == Standing::owed);
  CHECK(standing({.state = rc::State::failed}, {}, 1) == Standing::failed);
  CHECK(standing({.state = rc::State::failed}, {}, 2) == Standing::stopped);
}

}  // namespace senary::test
