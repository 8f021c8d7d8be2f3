#pragma once

// With SENARY_TEST_KERNEL=old, the test process and all that it starts run under a seccomp filter. It refuses what the
// product has a fallback for: whatever Linux 3.10, gVisor or qemu-user lacks. runsc itself cannot run under it.
#include <sys/types.h>

#include <string>

#include "senary/sys/clock.hpp"

namespace senary::test {

/// Waits for a process to exit, and does not reap it. It needs no pidfd.
bool exits_by(pid_t pid, Instant deadline);

/// A file of a Debian package that is unpacked but not installed, since installing qemu would change binfmt_misc.
/// Packages are kept in $SENARY_TEST_PACKAGES, by default in /var/tmp.
std::string from_debian(const std::string& package, const std::string& path);

}  // namespace senary::test
