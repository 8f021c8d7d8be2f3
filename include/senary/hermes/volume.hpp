#pragma once

#include "senary/account/identity.hpp"

namespace senary::hermes {

/// Makes a Hermes home and its standard directories where they are missing. Problems are warnings.
void make_volume_directories(const std::string& home);

/// After a remap of `user`, who was `before` until this boot: hands over the files of the old uid in the home and in
/// the account's own, and no others. It also finishes what an earlier boot has left half done. Problems are warnings.
void take_files_along(const std::string& home, const Identity& user, const Identity& before);

/// The same as `make_volume_directories` for root, which also gives `user` what Hermes must be able to write. Other
/// content stays as it is.
void repair_volume(const std::string& home, const Identity& user);

}  // namespace senary::hermes
