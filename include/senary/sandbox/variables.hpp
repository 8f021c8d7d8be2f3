#pragma once

#include "senary/sandbox/settings.hpp"

/// How variables reach a container without being an argument, which every user can read, or a variable of the engine's
/// process, which it might obey.
namespace senary::sandbox {

/// A value that the engine's file of variables cannot hold travels under this prefix and its name, as a *parcel*. A
/// shell in the container gives it its name back.
inline constexpr std::string_view parcel_prefix = "SENARY_ENV_";

struct Shipment {
  /// For `--env-file`.
  std::string file;
  /// For the engine's environment, each to be named by `-e`.
  Environment parcels;
};

/// The engines store a container's variables as JSON, which holds nothing else.
bool is_utf8(std::string_view value);

Shipment ship_variables(const Settings& settings, Dialect dialect);

/// Shell commands that unpack the parcels among `variables`, each ended by a semicolon.
std::string unpacking_script(const Environment& variables);
/// What those commands make of them.
Environment unpack(const Environment& variables);

/// Whether a variable of the host's tells an engine where its daemon, files or registries are. The engine keeps those
/// even if they are forwarded, since every command has to reach the same daemon.
bool locates_engine(const std::string& variable);

}  // namespace senary::sandbox
