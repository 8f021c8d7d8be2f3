#pragma once

#include "senary/sandbox/container.hpp"

/// What an engine takes from the host unless it is told not to: by its own defaults, and by containers.conf,
/// mounts.conf and Docker's config.json.
namespace senary::sandbox {

/// podman copies in what mounts.conf names at every start. It shows in no `inspect`.
Strings without_default_mounts(Dialect dialect);

/// The options that turn off all that can be turned off without knowing what it is.
Strings isolating_arguments(Dialect dialect);

/// The rest, as seen in a container that was made with only those options and never started.
HostAdditions find_additions(const Container& probe, const Image& image, Dialect dialect);

/// The options that undo `settings.additions` and keep the host's names out. `own_mounts` are the container's other
/// options, whose mounts replace the host's.
Strings undoing_arguments(const Settings& settings, Dialect dialect, const Strings& own_mounts);

/// Whether the engine sets the variable in every container.
bool is_basic_variable(std::string_view name);

}  // namespace senary::sandbox
