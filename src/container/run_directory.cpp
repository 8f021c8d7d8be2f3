#include "senary/container/run_directory.hpp"

#include <unistd.h>

#include <algorithm>
#include <span>

#include "senary/account/database.hpp"
#include "senary/container/run_guard.hpp"
#include "senary/sys/directory.hpp"
#include "senary/sys/processes.hpp"
#include "senary/sys/report.hpp"

namespace senary {

std::string default_scan_path() {
  const std::string_view configured = variable("S6_PROFILE_GATEWAY_SCANDIR");
  return configured.empty() ? run_path("service") : std::string(configured);
}

std::optional<std::string> guarded_path() {
  if (geteuid() != 0 || !exists(cwd, text("{}/{}", run_path(container_environment), user_path))) return std::nullopt;
  return container_variable("PATH").ignoring_error();
}

void restore_user_path(Environment& environment) {
  const auto original = environment.get(user_path);
  if (!original || own_uid() == 0) return;
  const auto owner = AccountFiles().account(environment.get(user_path_owner).value_or(""));
  if (!owner || owner->uid != own_uid()) return;
  environment.unset(user_path);
  environment.unset(user_path_owner);
  const Strings wanted = split(*original, ":");
  Strings current = split(environment.get("PATH").value_or(""), ":");
  // From the end, since scripts mostly add to the front.
  for (size_t end = current.size(); end >= wanted.size() && end > 0; --end) {
    const auto part = std::span(current).subspan(end - wanted.size(), wanted.size());
    if (!std::is_permutation(part.begin(), part.end(), wanted.begin())) continue;
    std::copy(wanted.begin(), wanted.end(), part.begin());
    return environment.set("PATH", join(current, ":"));
  }
}

bool keeps_environment() { return parse_unsigned(variable("S6_KEEP_ENV")).value_or(0) != 0; }

Result<Environment> with_container_environment() {
  TRY(run_guard::restore_variables());
  const Environment inherited = Environment::current();
  const std::string source = run_path(container_environment);
  if (keeps_environment() || inspect(cwd, source).failed_with(ENOENT)) return inherited;
  Environment environment;
  for (const auto& [name, value] : inherited.values()) {
    if (name == "PATH" || name.starts_with("SENARY_")) environment.set(name, value);
  }
  TRY(load_variables(environment, cwd, source, verbatim));
  if (inherited.get(identity_marker)) {
    for (const char* name : {"HOME", "USER", "LOGNAME"}) {
      if (const auto value = inherited.get(name)) environment.set(name, *value);
    }
  }
  restore_user_path(environment);
  return environment;
}

Result<std::optional<std::string>> unmet_condition(const std::string& name) {
  const auto value = TRY(container_variable(name));
  if (value && is_true(*value)) return std::optional<std::string>();
  if (value && !parse_switch(*value)) {
    // A longer value may be a secret, whose mere presence someone has taken for a switch.
    constexpr size_t longest_shown = 15;
    report::warning("{} is {}, which is neither true nor false; what depends on it is skipped", name,
                    value->size() <= longest_shown ? quote(*value) : text("a text of {} bytes", value->size()));
  }
  return std::optional(text("{} is {}", name, value ? "not 1, true or yes" : "not set"));
}

Result<std::optional<std::string>> container_variable(const std::string& name) {
  TRY(run_guard::restore_variable_directory());
  const auto source = enter_directory(cwd, run_path(container_environment));
  if (keeps_environment() || source.failed_with(ENOENT)) return Environment::current().get(name);
  if (!source) return source.error();
  if (name.empty() || name[0] == '.' || name.find('/') != std::string::npos) return std::optional<std::string>();
  auto value = read_variable(*source, name, verbatim);
  if (value.failed_with(ENOENT)) return std::optional<std::string>();
  return value;
}

}  // namespace senary
