#pragma once

#include "senary/rc/live.hpp"

namespace senary::operations {

/// Something that a command can be asked about: a supervised directory, a service of s6-rc, or both.
struct Subject {
  std::string name;
  /// Absent for a oneshot.
  std::optional<ServiceDir> dir;
  /// Its place in the s6-rc graph.
  std::optional<size_t> node;
};

/// The services of a scan directory and, under senary's /init, of s6-rc.
class Roster {
 public:
  /// By default the container's scan directory.
  static Result<Roster> open(const std::optional<std::string>& scan_dir);

  /// Every service in the scan directory and every oneshot, in byte order.
  Result<Strings> names() const;
  /// By name or path. ENOENT, with the nearest name, if there is none.
  Result<Subject> find(const std::string& name) const;
  /// The same, where a bundle stands for its services.
  Result<std::vector<Subject>> find_all(const Strings& names) const;

  const std::string& scan_dir() const { return scan_dir_; }
  rc::Live* live() { return live_ ? &*live_ : nullptr; }
  const rc::Live* live() const { return live_ ? &*live_ : nullptr; }

 private:
  std::optional<size_t> node_of(const ServiceDir& dir) const;

  std::string scan_dir_;
  std::optional<rc::Live> live_;
};

}  // namespace senary::operations
