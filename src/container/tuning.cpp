#include "senary/container/tuning.hpp"

#include <algorithm>

#include "senary/container/run_guard.hpp"
#include "senary/sys/report.hpp"

namespace senary {

std::string tuning_text(const char* name) {
  const auto value = container_variable(name);
  return value ? value->value_or("") : "";
}

unsigned tuning_number(const char* name, unsigned fallback) {
  static Strings reported;
  const std::string value(trim(tuning_text(name)));
  if (const auto number = parse_unsigned(value)) return static_cast<unsigned>(*number);
  if (!value.empty() && std::find(reported.begin(), reported.end(), name) == reported.end()) {
    reported.emplace_back(name);
    report::warning("{} is {}, not a whole number; using {}", name, quote(value), fallback);
  }
  return fallback;
}

Millis tuning_time(const char* name, Millis fallback) {
  return Millis(tuning_number(name, static_cast<unsigned>(fallback.count())));
}

OnFailure failure_policy() {
  return static_cast<OnFailure>(std::min(tuning_number("S6_BEHAVIOUR_IF_STAGE2_FAILS", 0), 2U));
}

Environment with_guarded_path(Environment environment) {
  // A user could have removed the mark of a guarded PATH. If this fails, the start that follows fails too.
  best_effort(run_guard::restore_variable_directory());
  if (const auto path = guarded_path()) environment.set("PATH", *path);
  return environment;
}

}  // namespace senary
