#pragma once

#include "senary/rc/live.hpp"

namespace senary::operations {

/// Something that a command can be asked about: a supervised directory, a service of s6-rc, or both.
struct Entry {
  std::string name;
  /// Absent for a oneshot.
  std::optional<ServiceDir> dir = std::nullopt;
  /// Its place in the s6-rc graph.
  std::optional<size_t> node = std::nullopt;
};

/// The services of a scan directory and, under senary's /init, of s6-rc.
class ServiceList {
 public:
  /// With no `scan_dir`, it holds the services of the default one, and the container's own if those are elsewhere.
  static Result<ServiceList> open(const std::optional<std::string>& scan_dir);

  /// Every service in the scan directories and every oneshot, in byte order.
  Result<Strings> names() const;
  /// By name or path. ENOENT, with the nearest name, if there is none.
  Result<Entry> find(const std::string& name) const;
  /// The same, where a bundle stands for its services.
  Result<std::vector<Entry>> find_all(const Strings& names) const;

  const Strings& scan_dirs() const { return scan_dirs_; }
  rc::Live* live() { return live_ ? &*live_ : nullptr; }
  const rc::Live* live() const { return live_ ? &*live_ : nullptr; }

 private:
  Result<std::optional<size_t>> node_of(const ServiceDir& dir) const;

  Strings scan_dirs_;
  std::optional<rc::Live> live_;
};

}  // namespace senary::operations
