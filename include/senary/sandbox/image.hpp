#pragma once

#include "senary/sandbox/container.hpp"
#include "senary/sandbox/engine.hpp"

namespace senary::sandbox {

/// Nothing if the engine does not have it.
Result<std::optional<Image>> inspect_image(Engine& engine, const std::string& name);

/// Pulls the image as the engine's `run` would, so that it can be examined first.
Result<Image> fetch_image(Engine& engine, const Settings& settings);

/// Finds out what the host's settings add to a container, by making one and removing it unstarted. It has to come
/// before anything of the image runs.
Result<HostAdditions> probe_host(Engine& engine, const Settings& settings, const Image& image);

/// Finds out how a container of this image has to depart from the plain profile. For a user other than root, that
/// takes a short-lived container, since only the engine knows how it resolves the name.
Result<ImageNeeds> examine_image(Engine& engine, const Settings& settings, const Image& image);

/// Gives the kept files to the container's user. A short-lived container does it, since the caller may lack the right
/// and the engine may map the ids.
Result<> chown_kept_files(Engine& engine, const Settings& settings);

}  // namespace senary::sandbox
