#include "senary/sandbox/inventory.hpp"

#include <algorithm>
#include <span>

namespace senary::sandbox {
namespace {

constexpr size_t most_ids_at_once = 200;

/// Leaves out those that have gone since they were listed.
Result<std::vector<Container>> inspect_all(Engine& engine, std::span<const std::string> ids) {
  Strings arguments{"inspect", "--type", "container"};
  arguments.insert(arguments.end(), ids.begin(), ids.end());
  const Reply reply = TRY(engine.call(arguments, query_timeout));
  if (reply.code == 0) return parse_containers(reply.out);
  if (!reply.says("no such") && !reply.says("removed"))
    return failure(EIO, "unable to inspect containers: {}", reply.complaint());
  std::vector<Container> found;
  if (ids.size() == 1) return found;
  for (const auto half : {ids.first(ids.size() / 2), ids.subspan(ids.size() / 2)}) {
    for (Container& container : TRY(inspect_all(engine, half))) found.push_back(std::move(container));
  }
  return found;
}

}  // namespace

Result<std::vector<Container>> list_containers(Engine& engine, const Labels& labels) {
  Labels wanted = labels;
  wanted[label::agent] = std::string("1");
  Strings arguments{"ps", "-a", "-q", "--no-trunc"};
  for (const auto& [name, value] : wanted)
    arguments.insert(arguments.end(), {"--filter", text("label={}={}", name, value)});
  const Strings ids = split(TRY(engine.ask(arguments, query_timeout, "list containers")));

  std::vector<Container> containers;
  for (std::span rest(ids); !rest.empty();) {
    const auto some = rest.first(std::min(rest.size(), most_ids_at_once));
    rest = rest.subspan(some.size());
    for (Container& one : TRY(inspect_all(engine, some))) {
      // What may be removed next is not left to the engine's filter.
      if (std::includes(one.labels.begin(), one.labels.end(), wanted.begin(), wanted.end()))
        containers.push_back(std::move(one));
    }
  }
  sort_by_preference(containers);
  return containers;
}

Result<std::vector<Container>> containers_of(Engine& engine, const Task& task) {
  std::vector<Container> containers = TRY(list_containers(engine, task.labels()));
  std::erase_if(containers, [&](const Container& one) { return !task.owns(one.labels); });
  sort_by_preference(containers);
  return containers;
}

Result<Container> inspect_container(Engine& engine, const std::string& id) {
  std::vector<Container> found = TRY(inspect_all(engine, {&id, 1}));
  if (found.empty()) return failure(ESRCH, "container {} has been removed", id.substr(0, 12));
  return std::move(found[0]);
}

Result<> remove_container(Engine& engine, const Container& container) {
  for (const Instant deadline = now() + change_timeout;;) {
    const Reply reply = TRY(engine.call({"rm", "-f", "-v", container.id}, change_timeout));
    if (reply.code == 0 || reply.says("no such container")) return {};
    // The engines have many words for losing a race, so the container's state decides.
    const auto remains = inspect_container(engine, container.id);
    if (!remains) return remains.failed_with(ESRCH) ? Result<>() : remains.error();
    const bool has_rival = remains->is_being_removed() || remains->state == "stopping" || reply.says("in progress");
    if (!has_rival || now() >= deadline)
      return failure(EIO, "unable to remove container {}: {}", container.short_id(), reply.complaint());
    TRY(engine.pause(poll_interval));
  }
}

Result<> stop_and_remove(Engine& engine, const Container& container) {
  // If this fails, as it does for a paused container, the forced removal is still to come.
  TRY(engine.call({"stop", "-t", "10", container.id}, change_timeout));
  return remove_container(engine, container);
}

}  // namespace senary::sandbox
