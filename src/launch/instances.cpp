#include "senary/launch/instances.hpp"

#include "senary/container/run_directory.hpp"
#include "senary/sys/files.hpp"

namespace senary::launch {
namespace {

std::optional<unsigned> parse_count(std::string_view written) {
  const auto number = parse_unsigned(trim(written), most_instances);
  return number ? std::optional(static_cast<unsigned>(*number)) : std::nullopt;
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

std::string instance_starter(unsigned instance) {
  return text("#!{} start-instance\n{}={}\n", own_executable(), instance_variable, instance);
}

std::optional<unsigned> instance_of_starter(std::string_view content) {
  return parse_count(content.substr(content.rfind('=') + 1));
}

}  // namespace senary::launch
