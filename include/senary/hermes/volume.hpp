#pragma once

#include "senary/account/identity.hpp"

namespace senary::hermes {

/// Makes a Hermes home and its standard directories where they are missing. Problems are warnings.
void make_volume_directories(const std::string& home);

/// The same for root, which also gives `user` what Hermes must be able to write. Other content stays as it is.
void repair_volume(const std::string& home, const Identity& user);

}  // namespace senary::hermes
