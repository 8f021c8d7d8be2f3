#pragma once

#include "senary/protocol/settings.hpp"

namespace senary::definitions {

/// Something wrong with a file, and what to do about it.
struct Finding {
  enum class Severity { warning, error };
  Severity severity;
  std::string path;
  std::string cause;
  std::string remedy;
  /// Worth a word at every boot, and not only from `senary check`.
  bool at_boot = true;
};

class Findings {
 public:
  void error(std::string path, std::string cause, std::string remedy);
  void warning(std::string path, std::string cause, std::string remedy, bool at_boot = true);
  bool has_errors() const;
  const std::vector<Finding>& all() const { return all_; }

 private:
  std::vector<Finding> all_;
};

/// Checks the files that the supervisor reads. In a definition, a bad number in one of s6's own is an error, as it is
/// for s6-rc. The rest are warnings, since the supervisor goes on with the default.
void check_service_files(const std::string& dir, const SettingsReader& settings, bool is_definition,
                         Findings& findings);

}  // namespace senary::definitions
