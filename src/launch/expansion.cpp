#include "senary/launch/expansion.hpp"

namespace senary::launch {

Result<std::string> expand(std::string_view value, const Environment& variables) {
  std::string expanded;
  std::optional<Error> unset;
  for (size_t start = 0; (start = value.find("${")) != std::string_view::npos;) {
    const bool is_escaped = start > 0 && value[start - 1] == '$';
    expanded.append(value.substr(0, start)).append(is_escaped ? "{" : "");
    value.remove_prefix(start + 2);
    if (is_escaped) continue;
    const size_t end = value.find('}');
    const std::string_view inside = value.substr(0, end);
    const std::string name(inside.substr(0, inside.find(":-")));
    if (end == std::string_view::npos || !is_variable_name(name) || has_variables(inside))
      return failure(EINVAL, "a ${{ starts no ${{NAME}} or ${{NAME:-DEFAULT}}; write $${{ for those two characters");
    const std::optional<std::string> found = variables.get(name);
    const bool has_default = name.size() < inside.size();
    if (!found && !has_default && !unset) unset = failure(ENOENT, "{} is not set, and has no default", name);
    expanded +=
        has_default && found.value_or("").empty() ? std::string(inside.substr(name.size() + 2)) : found.value_or("");
    value.remove_prefix(end + 1);
  }
  return unset ? Result<std::string>(*unset) : expanded.append(value);
}

Strings variables_behind(std::string written, const Strings& assignments) {
  Strings needed;
  for (auto one = assignments.rbegin(); one != assignments.rend(); ++one) {
    const std::string start = "${" + one->substr(0, one->find('='));
    if (written.find(start + '}') == std::string::npos && written.find(start + ':') == std::string::npos) continue;
    needed.insert(needed.begin(), *one);
    written += *one;
  }
  return needed;
}

}  // namespace senary::launch
