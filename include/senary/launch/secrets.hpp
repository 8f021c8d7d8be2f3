#pragma once

#include "senary/sys/environment.hpp"

namespace senary::launch {

/// Adds the variables of `.env` files to `environment`, a later file's over an earlier one's, and then the secrets.
/// Relative paths start at `directory`, unless that is empty. No error quotes a value.
Result<> load_files_and_secrets(Environment& environment, const Strings& files, const Strings& secrets,
                                const std::string& directory);

}  // namespace senary::launch
