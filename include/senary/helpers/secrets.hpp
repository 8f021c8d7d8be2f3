#pragma once

#include "senary/sys/environment.hpp"

namespace senary::helpers {

/// Adds the variables of `.env` files to `environment`, a later file's over an earlier one's, and then the secrets.
/// No error quotes a value.
Result<> load_files_and_secrets(Environment& environment, const Strings& files, const Strings& secrets);

}  // namespace senary::helpers
