#include "senary/rc/database.hpp"

namespace senary::rc {
namespace {

constexpr std::string_view database_header = "senary-rc=1";

}  // namespace

std::string pack_graph(const Graph& graph) {
  std::string packed = text("{}{}", database_header, '\0');
  const auto add = [&](const char* key, const auto& value) { packed += text("{}={}{}", key, value, '\0'); };
  for (const Node& service : graph.services) {
    const Definition& definition = service.definition;
    add("service", definition.name);
    add("slot", service.slot);
    add("digest", service.digest);
    add("dir", definition.dir);
    add("longrun", int{service.is_longrun()});
    if (definition.essential) add("essential", int{definition.essential});
    if (definition.is_added) add("added", 1);
    if (definition.is_manual) add("manual", 1);
    if (definition.is_critical) add("critical", 1);
    if (definition.timeout_up != 0ms) add("timeout-up", definition.timeout_up.count());
    if (definition.timeout_down != 0ms) add("timeout-down", definition.timeout_down.count());
    for (const auto& word : definition.up) add("up", word);
    for (const auto& word : definition.down) add("down", word);
    for (const auto& word : definition.reload) add("reload", word);
    if (!definition.run_as.empty()) add("run-as", definition.run_as);
    if (!definition.producer_for.empty()) add("producer-for", definition.producer_for);
    for (const size_t need : service.needs) add("needs", need);
    for (const size_t earlier : service.after) add("after", earlier);
  }
  for (const auto& [name, members] : graph.names) {
    add("name", name);
    for (const size_t member : members) add("member", member);
  }
  return packed;
}

Result<Graph> unpack_graph(std::string_view packed) {
  const auto next_item = [&] {
    const std::string_view item = packed.substr(0, packed.find('\0'));
    packed.remove_prefix(std::min(packed.size(), item.size() + 1));
    return item;
  };
  const Error damaged = failure(EPROTO, "the service database is damaged, or from another release");
  if (next_item() != database_header) return damaged;
  Graph graph;
  Indices* members = nullptr;
  while (!packed.empty()) {
    const std::string_view item = next_item();
    const std::string_view key = item.substr(0, item.find('='));
    const std::string value(item.substr(std::min(item.size(), key.size() + 1)));
    const size_t number = parse_unsigned(value).value_or(0);
    if (key == "service") graph.services.push_back({.definition = {.name = value}, .slot = graph.services.size()});
    if (graph.services.empty()) return damaged;
    Definition& definition = graph.services.back().definition;
    if (key == "slot") graph.services.back().slot = number;
    if (key == "digest") graph.services.back().digest = parse_unsigned(value, UINT64_MAX).value_or(0);
    if (key == "dir") definition.dir = value;
    if (key == "longrun") definition.type = number != 0 ? definitions::Type::longrun : definitions::Type::oneshot;
    if (key == "essential") definition.essential = number != 0;
    if (key == "added") definition.is_added = number != 0;
    if (key == "manual") definition.is_manual = number != 0;
    if (key == "critical") definition.is_critical = number != 0;
    if (key == "timeout-up") definition.timeout_up = Millis(number);
    if (key == "timeout-down") definition.timeout_down = Millis(number);
    if (key == "up") definition.up.push_back(value);
    if (key == "down") definition.down.push_back(value);
    if (key == "reload") definition.reload.push_back(value);
    if (key == "run-as") definition.run_as = value;
    if (key == "producer-for") definition.producer_for = value;
    if (key == "needs") graph.services.back().needs.push_back(number);
    if (key == "after") graph.services.back().after.push_back(number);
    if (key == "name") members = &graph.names[value];
    if (key != "member") continue;
    if (members == nullptr || number >= graph.services.size()) return damaged;
    members->push_back(number);
  }
  for (size_t index = 0; index < graph.services.size(); ++index) {
    for (const size_t need : graph.services[index].needs) {
      if (need >= graph.services.size()) return damaged;
      graph.services[need].needed_by.push_back(index);
    }
    for (const size_t earlier : graph.services[index].after) {
      if (earlier >= graph.services.size()) return damaged;
      graph.services[earlier].before.push_back(index);
    }
  }
  return graph;
}

}  // namespace senary::rc
