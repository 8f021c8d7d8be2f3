#pragma once

#include "senary/sandbox/arguments.hpp"

namespace senary::sandbox {

/// The read-only volumes that bring senary into a container: the one installed with this program, or else on PATH.
Result<std::vector<Volume>> find_supervisor();

/// Refuses a volume whose source is missing, which Docker would create as root.
Result<> check_sources(const Settings& settings);

/// Fails if a stopped container mounts one of these settings' directories, and it has gone. podman would refuse to
/// start the container, but Docker would make an empty directory that belongs to root.
Result<> check_binds(const Settings& settings, const Strings& binds);

/// Makes the directories of the kept files, and adds to `made` those that were not there, outermost first.
Result<> make_kept_directories(const Settings& settings, Strings& made);

/// Removes those of the directories that are empty.
void remove_directories(const Strings& made);

}  // namespace senary::sandbox
