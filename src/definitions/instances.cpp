#include "senary/definitions/instances.hpp"

#include <map>

#include "senary/container/run_directory.hpp"
#include "senary/sys/files.hpp"

namespace senary::definitions {
namespace {

std::optional<unsigned> parse_count(std::string_view written) {
  const auto number = parse_unsigned(trim(written), most_instances);
  return number ? std::optional(static_cast<unsigned>(*number)) : std::nullopt;
}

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

Result<InstanceCount> parse_instance_count(std::string_view written) {
  const std::string_view value = trim(written);
  const size_t separator = value.find(":-");
  const bool has_variable = value.starts_with("${") && value.ends_with('}') && separator != std::string_view::npos;
  const std::string variable(has_variable ? value.substr(2, separator - 2) : "");
  const auto number = parse_count(has_variable ? value.substr(separator + 2, value.size() - separator - 3) : value);
  if (number && (!has_variable || is_variable_name(variable))) return InstanceCount{variable, *number};
  return failure(EINVAL, "invalid instances {}: it must be a number from 0 to {}, or ${{VARIABLE:-NUMBER}}",
                 quote(value), most_instances);
}

Result<unsigned> InstanceCount::resolve() const {
  const std::string value = variable.empty() ? "" : TRY(container_variable(variable)).value_or("");
  if (const auto number = trim(value).empty() ? fallback : parse_count(value)) return *number;
  return failure(EINVAL, "{} is {}, which is not a number of instances from 0 to {}", variable, quote(value),
                 most_instances);
}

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

std::string instance_starter(unsigned instance) {
  return text("#!{} start-instance\n{}={}\n", own_executable(), instance_variable, instance);
}

std::optional<unsigned> instance_of_starter(std::string_view content) {
  return parse_count(content.substr(content.rfind('=') + 1));
}

}  // namespace senary::definitions
