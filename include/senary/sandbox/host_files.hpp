#pragma once

#include "senary/sandbox/container.hpp"

namespace senary::sandbox {

/// The read-only volumes that bring senary into a container: the one installed with this program, or else on PATH.
Result<std::vector<Volume>> find_supervisor();

/// The /etc/hosts that is installed with this program; empty if there is none.
std::string find_hosts_file();

/// Refuses a volume whose source is missing, which Docker would create as root.
Result<> check_sources(const Settings& settings);

/// Fails if a stopped container mounts one of these settings' directories, and it has gone. podman would refuse to
/// start the container, but Docker would make an empty directory that belongs to root.
Result<> check_binds(const Settings& settings, const std::vector<Mount>& mounts);

/// Makes a directory and its parents, and adds to `made` those that were not there, outermost first. A link is refused:
/// a container that had a parent mounted could have left it, to have its target mounted next time.
Result<> make_unlinked(const std::string& path, mode_t mode, Strings& made);

/// Removes them, last first, and stops at a directory that is not empty: its files still need the record of their
/// owner.
void remove_made(const Strings& made);

}  // namespace senary::sandbox
