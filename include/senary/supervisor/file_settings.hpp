#pragma once

#include "senary/supervisor/machine.hpp"
#include "senary/supervisor/ownership.hpp"

namespace senary {

/// Settings read from a service directory with its owner's rights. A bad file is reported and its default used.
class FileSettings final : public machine::Settings {
 public:
  FileSettings(FdView dir, const Ownership& ownership, const std::string& name)
      : reader_(dir), ownership_(ownership), name_(name) {}

  bool has(Setting file) const override { return reader_.flag(file->name); }
  std::optional<unsigned> number(Setting file) const override;
  std::optional<Backoff> backoff() const override;

  int down_signal() const { return static_cast<int>(number("down-signal").value_or(0)); }
  size_t tally_size() const;
  /// This and `condition` shape a whole run, so a shortage is an error here, on which the start is tried again.
  Result<std::optional<int>> descriptor(Setting file) const;
  /// The variable that `condition-env` names.
  Result<std::optional<std::string>> condition() const;
  /// For a file that has no default, so an error is the caller's to handle.
  Result<std::optional<std::string>> word(Setting file) const;
  Result<std::optional<Identity>> run_as() const;

 private:
  template <class Read>
  auto as_owner(const char* file, Read read) const;
  /// Reports an error that a default will stand in for.
  void warn_of_default(const Error& error) const;

  SettingsReader reader_;
  const Ownership& ownership_;
  const std::string& name_;
};

}  // namespace senary
