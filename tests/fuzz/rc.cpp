#include <algorithm>

#include "fuzz/target.hpp"
#include "senary/protocol/command_line.hpp"
#include "senary/rc/live.hpp"

namespace senary::fuzz {
namespace {

using rc::Direction;

/// Returns the services that never get their turn.
rc::Indices walk(const rc::Graph& graph, Direction direction) {
  rc::Selection moved(graph.services.size());
  definitions::DependencyOrder schedule(graph, rc::Selection(moved.size(), true), direction);
  while (const auto service = schedule.next()) {
    ENSURE(!moved.at(*service));
    for (const size_t earlier : graph.services[*service].prerequisites(direction)) ENSURE(moved.at(earlier));
    moved[*service] = true;
    schedule.done(*service);
  }
  return schedule.left();
}

void check_names(const rc::Graph& graph) {
  for (const auto& [name, members] : graph.names) {
    const auto selected = graph.select({name});
    ENSURE(selected);
    const rc::Selection closed = graph.closure(*selected, Direction::up);
    for (const size_t member : members) {
      ENSURE(closed.at(member));
      for (const size_t need : graph.services[member].needs) ENSURE(closed.at(need));
    }
  }
}

}  // namespace

void command_line(std::string_view input) {
  const auto words = parse_command_line(input);
  if (!words) return ENSURE(words.failed_with(EINVAL));
  std::string quoted;
  for (const auto& word : *words) {
    ENSURE(word.find('\0') == std::string::npos);
    quoted += '"';
    for (const char byte : word) quoted += byte == '"' || byte == '\\' ? std::string{'\\', byte} : std::string{byte};
    quoted += "\" ";
  }
  const auto again = parse_command_line(quoted);
  ENSURE(again && *again == *words);
}

/// The input is a list of `SERVICE/FILE=CONTENT;`. Only the first letter of SERVICE counts, so that names often meet.
void definitions(std::string_view input) {
  const Strings known = split(
      "type up down run contents dependencies timeout-up timeout-down producer-for consumer-for "
      "instances pipeline-name flag-essential notification-fd down-signal contents.d/a dependencies.d/b after "
      "after.d/a flag-manual");
  std::map<std::string, std::string> files;
  while (!input.empty()) {
    std::string_view entry = take(input, ';');
    const std::string_view service = take(entry, '/');
    const std::string_view file = take(entry, '=');
    if (service.empty() || service[0] < 'a' || service[0] > 'z') continue;
    if (std::find(known.begin(), known.end(), file) == known.end()) continue;
    files[text("s6-overlay/s6-rc.d/{}/{}", service[0] == 'u' ? "user" : service.substr(0, 1), file)] = entry;
  }
  definitions::Findings findings;
  const rc::Graph graph =
      definitions::build_graph(definitions::read_definitions({directory_with(files)}, findings), findings);
  for (const auto& finding : findings.all()) ENSURE(!finding.cause.empty() && !finding.remedy.empty());
  if (findings.has_errors()) return;
  ENSURE(walk(graph, Direction::up).empty() && walk(graph, Direction::down).empty());
  check_names(graph);
}

/// The input is the database with newlines for NULs, then `|` and the state.
void live(std::string_view input) {
  std::string database(take(input, '|'));
  std::replace(database.begin(), database.end(), '\n', '\0');
  const auto opened = rc::Live::open(directory_with({{"database", database}, {"state", std::string(input)}}));
  if (!opened) return ENSURE(opened.failed_with(EPROTO));
  const rc::Graph& graph = opened->graph();
  std::vector<rc::Indices> edges;
  for (const auto& service : graph.services) {
    ENSURE(opened->record(edges.size()).changed_at >= WallTime());
    edges.push_back(service.needs);
    edges.back().insert(edges.back().end(), service.after.begin(), service.after.end());
  }
  const bool has_order = definitions::find_cycles(edges).empty();
  ENSURE(walk(graph, Direction::up).empty() == has_order && walk(graph, Direction::down).empty() == has_order);
  check_names(graph);
}

}  // namespace senary::fuzz
