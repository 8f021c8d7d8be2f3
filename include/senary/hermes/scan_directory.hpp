#pragma once

#include "senary/account/identity.hpp"
#include "senary/hermes/release.hpp"

namespace senary::hermes {

/// For a Hermes that runs a scanner of its own: makes its directory and gives it to `user`. Unless that scanner runs,
/// it removes the slots that /run has kept from before a restart of the container.
Result<> prepare_scan_directory(const Release& release, const Identity& user);

}  // namespace senary::hermes
