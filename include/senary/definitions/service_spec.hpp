#pragma once

#include <map>

#include "senary/protocol/settings.hpp"

namespace senary::definitions {

/// A service as `senary add` is told of it. Every value has been checked, and an empty one is absent.
struct ServiceSpec {
  std::string name;
  Strings command;
  bool is_oneshot = false;
  Strings needs = {};
  std::string user = {};
  std::string directory = {};
  std::string ready_target = {};
  std::string health_target = {};
  bool uses_sd_notify = false;
  std::string pid_file = {};
  bool is_critical = false;
  bool kills_leftovers = false;
  std::string condition = {};
  std::optional<Backoff> backoff = std::nullopt;
  std::string stop_signal = {};
  std::optional<Millis> stop_timeout = std::nullopt;
  std::string reload_signal = {};
  std::string log_dir = {};
  Strings secrets = {};
  Strings env_files = {};
  std::string schedule = {};
  std::string instances = {};

  std::string logger_name() const { return name + "-log"; }
};

/// A definition's files by their paths in it. One that starts with `#!` is a script.
using DefinitionFiles = std::map<std::string, std::string>;

DefinitionFiles service_files_of(const ServiceSpec& spec);
/// For a spec that has a `log_dir`.
DefinitionFiles logger_files_of(const ServiceSpec& spec);

/// Writes the definitions into the image at `root`, which is empty for our own, and adds the service to `user`.
/// A taken name is EEXIST and a dependency cycle ELOOP, and nothing has then been written.
Result<> add_service(const ServiceSpec& spec, const std::string& root, bool may_replace);

}  // namespace senary::definitions
