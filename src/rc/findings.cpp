#include "senary/rc/findings.hpp"

#include <algorithm>

namespace senary::rc {

void Findings::error(std::string path, std::string cause, std::string remedy) {
  all_.push_back({Finding::Severity::error, std::move(path), std::move(cause), std::move(remedy)});
}

void Findings::warning(std::string path, std::string cause, std::string remedy, bool at_boot) {
  all_.push_back({Finding::Severity::warning, std::move(path), std::move(cause), std::move(remedy), at_boot});
}

bool Findings::has_errors() const {
  return std::any_of(all_.begin(), all_.end(),
                     [](const Finding& one) { return one.severity == Finding::Severity::error; });
}

void check_service_files(const std::string& dir, const SettingsReader& settings, bool is_definition,
                         Findings& findings) {
  const auto check = [&](const char* file, const auto& value, bool stops_boot) {
    if (value) return;
    const std::string path = text("{}/{}", dir, file);
    if (stops_boot) return findings.error(path, value.error().message, "correct or remove it");
    findings.warning(path, value.error().message, "correct or remove it; until then the default is used", false);
  };
  for (const char* file : {"notification-fd", "lock-fd"}) check(file, settings.descriptor(file), is_definition);
  for (const char* file : {"timeout-kill", "timeout-finish"}) check(file, settings.duration(file), is_definition);
  check("max-death-tally", settings.number("max-death-tally"), is_definition);
  for (const char* file : {"down-signal", "reload-signal"}) check(file, settings.signal(file), false);
  check("restart-backoff", settings.backoff(), false);
  check("restart-limit", settings.number("restart-limit"), false);
  check("health-interval", settings.health_interval(), false);
  check("condition-env", settings.condition(), false);
}

}  // namespace senary::rc
