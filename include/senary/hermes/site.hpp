#pragma once

#include "senary/hermes/rights.hpp"
#include "senary/hermes/slot_content.hpp"

namespace senary::hermes {

/// Where gateways live, as the caller gave it. Whatever is absent has its default.
struct SiteOptions {
  std::optional<std::string> home;
  std::optional<std::string> scan_dir;
  std::optional<std::string> user;
  std::optional<std::string> template_dir;
  bool make_scan_dir = false;
};

/// The home that is given, else the one that HERMES_HOME belongs to, else /opt/data.
Result<std::string> find_home(const std::optional<std::string>& given = std::nullopt);

/// A home, a scan directory and a service user. While it lives, the process has that user's Rights.
class Site {
 public:
  static Result<Site> open(const SiteOptions& options);

  /// Absolute, with no final slash.
  const std::string& home() const { return home_; }
  const std::string& scan_path() const { return scan_path_; }
  /// Not open if there is no such directory.
  const Fd& scan_dir() const { return scan_dir_; }
  const Identity& user() const { return rights_.user(); }

  Rights::Loan as(uid_t uid) { return {rights_, uid}; }
  /// The rights to add and remove slots: the service user's if those suffice.
  Rights::Loan as_scan_keeper() { return as(scan_keeper_); }

  /// The template, read at the first call.
  Result<const TemplateEntry*> model();
  /// The files of a new slot's data/.
  std::map<std::string, std::string> slot_data(const std::string& profile, bool has_profile) const;

  Result<bool> has_scanner();
  /// Sends letters as `control_scanner` does. ENXIO, and a message that names the directory, if no scanner runs.
  Result<bool> tell_scanner(std::string_view letters);

 private:
  explicit Site(Rights rights) : rights_(std::move(rights)) {}

  Rights rights_;
  std::string home_;
  std::string scan_path_;
  std::string template_path_;
  /// How `gateway exec` finds the service user again.
  std::string user_name_;
  std::string executable_;
  Fd scan_dir_;
  uid_t scan_keeper_ = 0;
  std::optional<Result<TemplateEntry>> model_;
};

}  // namespace senary::hermes
