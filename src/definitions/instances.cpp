#include "senary/definitions/instances.hpp"

#include <map>

namespace senary::definitions {
namespace {

/// Turns `longrun` into the bundle, and returns its copies.
std::vector<Definition> multiply(Definition& longrun, unsigned count) {
  Definition bundle{.name = longrun.name, .dir = longrun.dir, .instances = count};
  std::vector<Definition> copies(count, longrun);
  for (unsigned index = 0; index < count; ++index) {
    Definition& copy = copies[index];
    copy.instances.reset();
    copy.instance = index + 1;
    copy.name += text("@{}", copy.instance);
    bundle.contents.push_back({copy.name, longrun.dir + "/instances"});
  }
  if (count == 0) bundle.contents = std::move(longrun.dependencies);
  longrun = std::move(bundle);
  return copies;
}

/// Makes a consumer name the copies of its producers. Returns whether that leaves it with none.
bool rewire(Definition& consumer, const std::map<std::string, unsigned>& counts) {
  if (consumer.consumer_for.empty()) return false;
  for (auto& producer : std::exchange(consumer.consumer_for, {})) {
    const auto count = counts.find(producer);
    for (unsigned number = 1; count != counts.end() && number <= count->second; ++number)
      consumer.consumer_for.push_back(text("{}@{}", producer, number));
    if (count == counts.end()) consumer.consumer_for.push_back(std::move(producer));
  }
  return consumer.consumer_for.empty();
}

}  // namespace

void expand_instances(std::vector<Definition>& definitions, unsigned least, Findings& findings) {
  std::map<std::string, unsigned> counts;
  std::vector<Definition> added;
  for (Definition& definition : definitions) {
    if (definition.instances && !definition.consumer_for.empty()) {
      findings.error(definition.dir + "/instances", "copies of a consumer cannot share one pipe", "remove it");
      definition.instances.reset();
    }
    if (!definition.instances) continue;
    const unsigned count = counts[definition.name] = std::max(*definition.instances, least);
    for (Definition& copy : multiply(definition, count)) added.push_back(std::move(copy));
  }
  for (Definition& definition : definitions) {
    // The name of a pipeline that has lost all its producers may still be in a bundle.
    if (rewire(definition, counts) && !definition.pipeline_name.empty() && definition.producer_for.empty())
      added.push_back({.name = definition.pipeline_name, .dir = definition.dir + "/pipeline-name"});
  }
  for (Definition& definition : added) definitions.push_back(std::move(definition));
}

}  // namespace senary::definitions
