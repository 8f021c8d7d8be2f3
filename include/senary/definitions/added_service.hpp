#pragma once

#include <map>

#include "senary/launch/service_spec.hpp"

/// The definition of a service that `senary add` makes. Each fact is stored once: what the supervisor or the graph acts
/// on in its own small file, and the rest in the scripts of launch/spec_script.hpp.
namespace senary::definitions {

using launch::ServiceSpec;

/// A definition's files by their paths in it. One that starts with `#!` is a script.
using DefinitionFiles = std::map<std::string, std::string>;

DefinitionFiles service_files_of(const ServiceSpec& spec);
/// For a spec that has a `log_dir`.
DefinitionFiles logger_files_of(const ServiceSpec& spec);

/// Reads such a definition back, with its logger. Nothing if it is hand-written.
Result<std::optional<ServiceSpec>> read_service_spec(const std::string& dir);

/// Where the logger in a definition or a live directory writes, if `senary add` has made it.
std::optional<std::string> added_log_directory(const std::string& dir);
/// The same with its variables replaced.
std::optional<std::string> resolved_log_directory(const std::string& dir);

/// Whether this command of a oneshot is the `up` of such a definition.
bool launches_spec(const Strings& command);
/// Whether that command has ended at its `--timeout`.
bool has_timed_out(const Strings& command, int wait_status);

/// The program that a oneshot's command is there to run, as far as its words show; empty if they do not.
std::string program_of(const Strings& command);

}  // namespace senary::definitions
