#include "senary/definitions/findings.hpp"

#include <algorithm>

#include "senary/protocol/service_files.hpp"

namespace senary::definitions {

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
  for (const ServiceFile& file : service_files) {
    const auto valid = file.place == ServiceFile::definition_only ? Result<>() : validate(settings, file);
    if (valid) continue;
    const std::string path = text("{}/{}", dir, file.name);
    if (is_definition && file.origin == ServiceFile::s6 && file.type != ServiceFile::signal) {
      findings.error(path, valid.error().message, "correct or remove it");
    } else {
      findings.warning(path, valid.error().message, "correct or remove it; until then the default is used", false);
    }
  }
}

}  // namespace senary::definitions
