#pragma once

#include "senary/sys/strings.hpp"

/// Several copies of one longrun, which its file `instances` asks for.
namespace senary::launch {

inline constexpr unsigned most_instances = 1000;

/// What that file holds: a number, or `${VARIABLE:-DEFAULT}`.
struct InstanceCount {
  /// Empty for a plain number.
  std::string variable;
  unsigned fallback = 0;

  /// Looks the variable up among the container's.
  Result<unsigned> resolve() const;
};

Result<InstanceCount> parse_instance_count(std::string_view written);

/// The supervisor knows nothing of instances. In a copy's live directory each script gets this suffix, and a *starter*
/// takes its place, which sets the variable and executes it.
inline constexpr const char* instance_script_suffix = ".user";
inline constexpr const char* instance_variable = "SENARY_INSTANCE";
std::string instance_starter(unsigned instance);
/// The number that a starter was made for.
std::optional<unsigned> instance_of_starter(std::string_view content);

}  // namespace senary::launch
