#pragma once

#include "senary/sandbox/container.hpp"
#include "senary/sandbox/engine.hpp"

namespace senary::sandbox {

/// Pulls the image as the engine's `run` would, so that it can be examined first. Returns the engine's description of
/// it, or nothing if it is still absent, in which case `run` gives the reason.
Result<std::optional<Image>> fetch_image(Engine& engine, const Settings& settings);

/// Finds out how a container of this image has to depart from the plain profile. For a user other than root, that
/// takes a short-lived container, since only the engine knows how it resolves the name.
Result<ImageNeeds> examine_image(Engine& engine, const Settings& settings, const Image& image);

/// Gives the kept files to the container's user. A short-lived container does it, since the caller may lack the right
/// and the engine may map the ids.
Result<> chown_kept_files(Engine& engine, const Settings& settings);

}  // namespace senary::sandbox
