#include "senary/container/tuning.hpp"

#include <algorithm>
#include <set>

#include "senary/container/run_guard.hpp"
#include "senary/sys/report.hpp"

namespace senary {
namespace {

bool is_first_complaint(const char* name) {
  static std::set<std::string> reported;
  return reported.emplace(name).second;
}

}  // namespace

std::string tuning_text(const char* name) {
  const auto value = container_variable(name);
  return value ? value->value_or("") : "";
}

unsigned tuning_number(const char* name, unsigned fallback) {
  const std::string value(trim(tuning_text(name)));
  if (const auto number = parse_unsigned(value)) return static_cast<unsigned>(*number);
  if (!value.empty() && is_first_complaint(name))
    report::warning("{} is {}, not a whole number; using {}", name, quote(value), fallback);
  return fallback;
}

Millis tuning_time(const char* name, Millis fallback) {
  return Millis(tuning_number(name, static_cast<unsigned>(fallback.count())));
}

Millis stop_timeout() {
  constexpr const char* name = "SENARY_STOP_TIMEOUT";
  const std::string value(trim(tuning_text(name)));
  const auto timeout = parse_duration(value, 1ms);
  if (timeout && !is_ambiguous_time(value)) return *timeout;
  if (value.empty() || !is_first_complaint(name)) return 0ms;
  report::warning("{} is {}, {}; no limit applies", name, quote(value),
                  timeout ? text("which needs a unit: {0}s or {0}ms", value) : "not a time such as 30s");
  return 0ms;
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
