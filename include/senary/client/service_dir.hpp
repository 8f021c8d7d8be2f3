#pragma once

#include "senary/protocol/events.hpp"
#include "senary/protocol/history.hpp"
#include "senary/protocol/settings.hpp"
#include "senary/protocol/status.hpp"

namespace senary {

/// A service directory under any s6 supervisor. It is held open, so it stays the same service if it is renamed.
/// Errors name the path that it was opened by.
class ServiceDir {
 public:
  static Result<ServiceDir> open(const std::string& path, FdView base = cwd);
  ServiceDir(Fd dir, std::string path) : dir_(std::move(dir)), path_(std::move(path)) {}

  const std::string& path() const { return path_; }
  FdView fd() const { return dir_; }
  SettingsReader settings() const { return SettingsReader(dir_); }

  /// Its `log/`; ENOENT if it has none.
  Result<ServiceDir> logger() const;

  Result<bool> supervised() const;
  Result<Status> status() const;
  Result<std::vector<Death>> deaths() const;
  /// All default under stock s6.
  History history() const;
  /// Whether its status was written by senary, which heeds the files that s6 ignores.
  bool under_senary() const;
  /// Whether it will announce readiness, by `notification-fd` or `ready-check`.
  bool notifies_readiness() const;

  /// Sends control letters. ENXIO if no supervisor listens.
  Result<> send(std::string_view letters) const;
  Result<Listener> listen() const;

 private:
  Fd dir_;
  std::string path_;
};

/// Writes to a control FIFO, waiting a bounded time for room. ENXIO if nobody reads it.
Result<Fd> write_control(FdView dir, Path fifo, std::string_view letters);

}  // namespace senary
