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

/// The services of a scan directory, of the scanners that run as services there and, under senary's /init, of s6-rc.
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

  /// With those of the nested scanners.
  Strings scan_dirs() const;
  rc::Live* live() { return live_ ? &*live_ : nullptr; }
  const rc::Live* live() const { return live_ ? &*live_ : nullptr; }

 private:
  /// A service whose process is `s6-svscan`. Its own services go by `SERVICE/NAME` where the name alone is taken.
  struct NestedScanner {
    std::string service;
    std::string dir;
  };

  Result<std::optional<size_t>> node_of(const ServiceDir& dir) const;
  /// Looked for at the first call, which a command on a service of the outer directory never makes.
  const std::vector<NestedScanner>& nested() const;
  Result<ServiceDir> find_nested(const std::string& name) const;

  Strings scan_dirs_;
  mutable std::optional<std::vector<NestedScanner>> nested_;
  std::optional<rc::Live> live_;
};

}  // namespace senary::operations
