// Random commands and edits, side by side and cut off, on a random graph of real processes from the boot to the
// shutdown.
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
          {"etc/cont-init.d/slot", script("cp -r /gateway-g /run/service; echo slot >/journal; cat /tmp/gate")}};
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
    if (random() % 4 != 0) files[rc_d + "user/contents.d/" + node.name] = "";
    files =
        files + definition(node.name, node.is_longrun ? "longrun" : "oneshot", own, "base " + join(node.needs, " "));
    graph.push_back(node);
  }
  return graph;
}

/// Changes the digest of a longrun or a oneshot, and nothing that it does.
const std::string edit_function = R"(edit() { cd /etc/s6-overlay/s6-rc.d/$1
  if test -e run; then echo '#' >>run; else echo " edited" >>up; fi; }
)";

std::string random_command(std::mt19937& random, bool kills_workers) {
  const auto pick = [&](const Strings& choices) { return choices[random() % choices.size()]; };
  const std::string name = text("s{}", random() % service_count);
  const auto delay = 10 + random() % 120;
  const std::string verb = pick({"s6-rc -b -t 400 start", "s6-rc -b -t 400 stop", "senary start", "senary stop",
                                 "senary restart", "senary restart", "senary apply", "senary apply"});
  const bool applies = verb == "senary apply";
  const std::string command = applies ? verb : verb + ' ' + name;
  const std::string edit = applies ? text("edit {}; ", name) : "";
  switch (random() % 6) {
    case 0:
    case 1: return text("{}{} & sleep 0.{:03}; kill -{} $!; wait", edit, command, delay, pick({"INT", "TERM", "KILL"}));
    case 2: return text("{}{} --timeout={}", edit, verb.starts_with("s6-rc") ? "senary start " + name : command, delay);
    case 3:
      if (kills_workers) return text("sleep 0.{:03}; kill -KILL $(pidof senary-rc | cut -d' ' -f1)", delay);
      return text("s6-svc -{} /run/service/gateway-g", pick({"o", "d", "u", "t"}));
    default: return edit + command;
  }
}

/// Replays the notes, and returns the last one of each service.
std::map<std::string, std::string> check_events(const std::vector<Node>& graph, const std::string& events,
                                                bool kills_workers) {
  std::map<std::string, std::string> last;
  for (const Node& node : graph) last[node.name] = "stopped";
  for (const auto& line : split(events, "\n")) {
    CAPTURE(line);
    const std::string event = split(line).at(0);
    const Node& node = graph.at(static_cast<size_t>(line.back() - '0'));
    if (event == "starting") {
      // It never runs twice, and each `up` that succeeded has had its `down`, unless nobody saw it end.
      if (node.is_longrun || !kills_workers || last[node.name] != "started") REQUIRE(last[node.name] == "stopped");
      for (const auto& need : node.needs) REQUIRE(last[need] == "started");
    }
    if (event == "stopping") {
      REQUIRE(last[node.name] != "stopping");
      for (const Node& other : graph) {
        // `apply` leaves a oneshot done while it restarts what that needs.
        const bool is_done = !other.is_longrun && last[other.name] == "started";
        if (std::count(other.needs.begin(), other.needs.end(), node.name) > 0 && !is_done)
          REQUIRE(last[other.name] == "stopped");
      }
    }
    last[node.name] = event;
  }
  return last;
}

/// `status` agrees with the processes, and `health` and `gateway list` agree with `status`.
void check_agreement(Container& box, const std::vector<Node>& graph, bool kills_workers) {
  box.until("! pidof senary-rc");
  box.until("senary status >/tmp/status; ! awk '{ print $2 }' /tmp/status | grep -E 'starting|stopping|backoff'");
  const std::string events = box.ok("cat /tmp/events");
  CAPTURE(events);
  const auto last = check_events(graph, events, kills_workers);
  std::set<std::string> troubled;
  std::set<std::string> stopped;
  for (const auto& line : split(box.ok("senary status >/tmp/status; sed 1d /tmp/status"), "\n")) {
    CAPTURE(line);
    const Strings row = split(line);
    if (row[0] == "gateway-g") {
      CHECK(box.ok("senary gateway list --user root | awk 'NR == 2 { print $2, $3 }'") == row[1] + ' ' + row[2]);
      continue;
    }
    // A oneshot whose end nobody saw counts as failed, and gets no `down`.
    const bool is_up = row[1] == "up" || row[1] == "done";
    if (is_up || !kills_workers || graph.at(static_cast<size_t>(row[0].back() - '0')).is_longrun)
      CHECK(is_up == (last.at(row[0]) == "started"));
    if (row[1] == "failed" || line.find("senary start does") != std::string::npos) troubled.insert(row[0] + ':');
    if (row[1] == "down") stopped.insert(row[0] + ':');
  }
  const Outcome health = box.run("senary health");
  CAPTURE(health.out);
  for (const auto& line : split(health.out, "\n"))
    CHECK(troubled.erase(split(line).at(0)) + stopped.erase(split(line)[0]) > 0);
  CHECK(troubled.empty());
  CHECK(health.code == (health.out.empty() ? 0 : 1));
}

}  // namespace

TEST_CASE("random commands, side by side and cut off, keep a random graph in order", "[life-cycle][root]") {
  const auto first_seed = static_cast<unsigned>(parse_unsigned(variable("SENARY_LIFE_CYCLE_SEED")).value_or(1));
  const unsigned seed = first_seed + GENERATE(0U, 1U, 2U, 3U);
  CAPTURE(seed);
  std::mt19937 random(seed);
  const bool kills_workers = seed % 2 == 0;
  Files files = scripts() + Files{{"tmp/events", ""}} + longrun("stuck", {{"run", idle()}, {"notification-fd", "3"}});
  const std::vector<Node> graph = random_graph(random, files);
  Container box(files, {.prepare = "mkfifo tmp/gate"});
  REQUIRE(box.journal() == "slot");
  std::string commands;
  for (int round = 0; round < 4; ++round) {
    // The first two rounds meet the boot: as it starts the services, and as it waits for `stuck`.
    std::string batch = round == 0 ? "(sleep 0.03; : >/tmp/gate) &\n" : "";
    for (int lane = 0; lane < 3; ++lane) {
      batch += text("(sleep 0.0{}\n", random() % 10);
      for (int count = 0; count < 3; ++count) batch += text("  ({}) || :\n", random_command(random, kills_workers));
      batch += ") >/dev/null 2>&1 &\n";
    }
    commands += batch;
    INFO(commands);
    box.ok(edit_function + batch + "wait");
    if (round == 0) continue;
    if (round == 1) box.ok("cd /etc/s6-overlay/s6-rc.d; rm -r stuck user/contents.d/stuck; senary apply || :");
    if (round == 1) REQUIRE(box.journal() == "cmd");
    check_agreement(box, graph, kills_workers);
    if (round == 2) continue;
    box.ok("senary apply || :; senary start s0 s1 s2 s3 s4 s5; senary health");
    CHECK(box.ok("senary apply") == "Nothing to do.");
    for (const auto& [name, event] : check_events(graph, box.ok("cat /tmp/events"), kills_workers))
      CHECK(name + ' ' + event == name + " started");
  }
  INFO(commands);
  box.run(text("{} s{} >/dev/null 2>&1 & sleep 0.{:03}; kill 1", random() % 2 == 0 ? "s6-rc stop" : "senary restart",
               random() % service_count, random() % 100));
  CHECK(box.wait() == 0);
  const std::string events = must(read_file(cwd, box.root() + "/tmp/events", 1U << 20U));
  CAPTURE(events);
  for (const auto& [name, event] : check_events(graph, events, kills_workers))
    CHECK(name + ' ' + event == name + " stopped");
}

}  // namespace senary::test
