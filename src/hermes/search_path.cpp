#include "senary/hermes/search_path.hpp"

#include <unistd.h>

#include <algorithm>

#include "senary/container/run_directory.hpp"
#include "senary/hermes/release.hpp"
#include "senary/sys/directory.hpp"
#include "senary/sys/report.hpp"
#include "senary/sys/trust.hpp"

namespace senary::hermes {
namespace {

bool is_within(const std::string& path, const std::string& top) { return (path + '/').starts_with(top + '/'); }

/// Any user but root counts as the service user, whose ids are yet to be remapped.
bool is_roots_alone(const std::string& directory, const std::string& home) {
  if (!directory.starts_with('/') || is_within(directory, home)) return false;
  const std::string real_home = real_path(home).value_or(home);
  // Whoever can write to the deepest part that exists can make the rest.
  std::string existing = "/";
  for (const auto& step : split(directory, "/")) {
    const std::string next = text("{}/{}", existing, step);
    if (!exists(cwd, next, Links::refuse)) break;
    const auto real = real_path(next);
    if (!real || is_within(*real, real_home)) return false;
    existing = next;
  }
  const auto traced = trace_path(cwd, existing);
  return traced && !traced->writers.any();
}

}  // namespace

Result<> guard_container_path(const std::string& home) {
  const auto variables = open_directory(cwd, run_path(container_environment));
  if (variables.failed_with(ENOENT) || keeps_environment()) {
    report::warning("PATH keeps its order: no container environment is in use, as with S6_KEEP_ENV");
    return {};
  }
  if (!variables) return variables.error();
  const std::string original = TRY(container_variable("PATH")).value_or(std::string(variable("PATH")));
  Strings directories = split(original, ":");
  std::stable_partition(directories.begin(), directories.end(),
                        [&](const std::string& one) { return is_roots_alone(one, home); });
  const std::string guarded = join(directories, ":");
  if (guarded == original) return {};
  TRY(replace_file(*variables, user_path_owner, encode_variable(service_user)));
  TRY(replace_file(*variables, user_path, encode_variable(original)));
  return replace_file(*variables, "PATH", encode_variable(guarded));
}

}  // namespace senary::hermes
