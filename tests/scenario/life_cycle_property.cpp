// Random commands, timeouts, interrupts and a shutdown on a random graph of real processes.
#include <set>

#include "senary/sys/environment.hpp"
#include "support/container.hpp"
#include "support/test.hpp"

namespace senary::test {
namespace {

constexpr size_t service_count = 6;

struct Node {
  std::string name;
  bool is_longrun;
  Strings needs;
};

/// Each script takes a moment, so that commands meet it half done. It notes where it begins and how it ends.
Files scripts() {
  return {{"longrun", script(R"(note() { echo "$1 $name" >>/tmp/events; }
name=$1
trap 'trap "" TERM; note stopping; sleep 0.04; note stopped; exit' TERM
note starting; sleep 0.02; note started; echo >&3
while :; do sleep 1000 & wait; done)")},
          {"oneshot", script(R"(note() { echo "$1 $RC_NAME" >>/tmp/events; }
trap 'trap "" TERM; note stopping; note stopped; exit 1' TERM
note $1; sleep 0.04; trap '' TERM; note $2)")},
          {"gateway-g/run", idle()},
          {"etc/cont-init.d/slot", script("cp -r /gateway-g /run/service")}};
}

std::vector<Node> random_graph(std::mt19937& random, Files& files) {
  std::vector<Node> graph;
  for (size_t index = 0; index < service_count; ++index) {
    Node node{.name = text("s{}", index), .is_longrun = random() % 2 == 0, .needs = {}};
    for (const Node& earlier : graph) {
      if (random() % 5 < 2) node.needs.push_back(earlier.name);
    }
    const Files own = node.is_longrun
                          ? Files{{"run", script("exec /longrun $1")}, {"notification-fd", "3"}}
                          : Files{{"up", "/oneshot starting started"}, {"down", "/oneshot stopping stopped"}};
    files =
        files + definition(node.name, node.is_longrun ? "longrun" : "oneshot", own, "base " + join(node.needs, " "));
    graph.push_back(node);
  }
  return graph;
}

std::string random_command(std::mt19937& random) {
  const auto pick = [&](const Strings& choices) { return choices[random() % choices.size()]; };
  const std::string verb =
      pick({"s6-rc -b start", "s6-rc -b stop", "senary start", "senary stop", "senary restart", "senary restart"});
  const std::string name = text("s{}", random() % service_count);
  const auto delay = 10 + random() % 120;
  // s6-rc takes its options before the verb.
  const size_t options_at = verb.starts_with("s6-rc") ? verb.find(' ') : verb.size();
  switch (random() % 5) {
    case 0:
    case 1: return text("{} {} & sleep 0.{:03}; kill -{} $!; wait", verb, name, delay, pick({"INT", "TERM", "KILL"}));
    case 2: return text("{} --timeout={}{} {}", verb.substr(0, options_at), delay, verb.substr(options_at), name);
    case 3:
      return text("s6-svc -{} /run/service/gateway-g; s6-rc -b -t {} start {}", pick({"o", "d", "u", "t"}), delay,
                  name);
    default: return text("{} {}", verb, name);
  }
}

/// Replays the notes, and returns the last one of each service.
std::map<std::string, std::string> check_events(const std::vector<Node>& graph, const std::string& events) {
  std::map<std::string, std::string> last;
  for (const Node& node : graph) last[node.name] = "stopped";
  for (const auto& line : split(events, "\n")) {
    CAPTURE(line);
    const std::string event = split(line).at(0);
    const Node& node = graph.at(static_cast<size_t>(line.back() - '0'));
    if (event == "starting") {
      // It never runs twice, and each `up` that succeeded has had its `down`.
      REQUIRE(last[node.name] == "stopped");
      for (const auto& need : node.needs) REQUIRE(last[need] == "started");
    }
    if (event == "stopping") {
      REQUIRE(last[node.name] != "stopping");
      for (const Node& other : graph) {
        if (std::count(other.needs.begin(), other.needs.end(), node.name) > 0) REQUIRE(last[other.name] == "stopped");
      }
    }
    last[node.name] = event;
  }
  return last;
}

/// `status` agrees with the processes, and `health` and `gateway list` agree with `status`.
void check_agreement(Container& box, const std::vector<Node>& graph) {
  box.ok("s6-rc -b start");
  box.until("senary status >/tmp/status; ! awk '{ print $2 }' /tmp/status | grep -E 'starting|stopping|backoff'");
  const auto last = check_events(graph, box.ok("cat /tmp/events"));
  std::set<std::string> troubled;
  for (const auto& line : split(box.ok("senary status >/tmp/status; sed 1d /tmp/status"), "\n")) {
    CAPTURE(line);
    const Strings row = split(line);
    if (row[1] == "failed" || line.find("did not bring it back") != std::string::npos) troubled.insert(row[0] + ':');
    if (row[0] == "gateway-g") {
      CHECK(box.ok("senary gateway list --user root | awk 'NR == 2 { print $2, $3 }'") == row[1] + ' ' + row[2]);
    } else {
      CHECK((row[1] == "up" || row[1] == "done") == (last.at(row[0]) == "started"));
    }
  }
  const Outcome health = box.run("senary health");
  std::set<std::string> named;
  for (const auto& line : split(health.out, "\n")) named.insert(split(line).at(0));
  CHECK(named == troubled);
  CHECK(health.code == (troubled.empty() ? 0 : 1));
}

}  // namespace

TEST_CASE("random commands, interrupts and a shutdown keep a random graph in order", "[life-cycle][root]") {
  const auto first_seed = static_cast<unsigned>(parse_unsigned(variable("SENARY_LIFE_CYCLE_SEED")).value_or(1));
  std::mt19937 random(first_seed + GENERATE(0U, 1U, 2U));
  Files files = scripts() + Files{{"tmp/events", ""}};
  const std::vector<Node> graph = random_graph(random, files);
  Container box(files);
  REQUIRE(box.journal() == "cmd");
  std::string commands;
  for (int round = 0; round < 3; ++round) {
    std::string batch;
    for (int count = 0; count < 8; ++count) batch += text("({}) >/dev/null 2>&1 || true\n", random_command(random));
    commands += batch;
    INFO(commands);
    box.ok(batch);
    check_agreement(box, graph);
  }
  INFO(commands);
  box.run(text("{} s{} >/dev/null 2>&1 & sleep 0.{:03}; kill 1", random() % 2 == 0 ? "s6-rc start" : "senary restart",
               service_count - 1, random() % 100));
  CHECK(box.wait() == 0);
  const std::string events = must(read_file(cwd, box.root() + "/tmp/events", 1U << 20U));
  CAPTURE(events);
  CHECK_THAT(events, Contains("started") && Contains("stopped"));
  for (const auto& [name, event] : check_events(graph, events)) CHECK(name + ' ' + event == name + " stopped");
}

}  // namespace senary::test
