#pragma once

#include "senary/supervisor/machine.hpp"
#include "senary/supervisor/ownership.hpp"

namespace senary {

/// Settings read from a service directory with its owner's rights. A bad file is reported and its default used.
class FileSettings final : public machine::Settings {
 public:
  FileSettings(FdView dir, const Ownership& ownership, const std::string& name)
      : reader_(dir), ownership_(ownership), name_(name) {}

  bool has(Flag flag) const override;
  Millis time(Time which) const override;
  int down_signal() const override;
  int reload_signal() const override;
  std::optional<Backoff> backoff() const override;
  std::optional<unsigned> restart_limit() const override;

  bool flag(const char* file) const { return reader_.flag(file); }
  size_t tally_size() const;
  /// This and `condition` shape a whole run, so a shortage is an error here, on which the start is tried again.
  Result<std::optional<int>> descriptor(const char* file) const;
  /// The variable that `condition-env` names.
  Result<std::optional<std::string>> condition() const;
  /// For a file that has no default, so an error is the caller's to handle.
  Result<std::optional<std::string>> word(const char* file) const;
  Result<std::optional<Identity>> run_as() const;

 private:
  template <class Read>
  auto as_owner(const char* file, Read read) const;
  template <class Read>
  auto or_default(const char* file, Read read) const;
  template <class Read>
  auto or_default_unless_transient(const char* file, Read read) const;

  SettingsReader reader_;
  const Ownership& ownership_;
  const std::string& name_;
};

}  // namespace senary
