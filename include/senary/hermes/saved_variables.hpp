#pragma once

#include "senary/sys/environment.hpp"

/// The variables that `register --env` saves in a profile for later boots.
namespace senary::hermes {

Result<Environment> read_saved_variables(const std::string& profile_dir);

/// With no directory it does nothing.
Result<> save_variables(const std::string& profile_dir, const Environment& variables);

/// Moves them from where release 0.1.0 saved them. They read the same wherever it fails or is killed.
Result<> migrate_saved_variables(const std::string& profile_dir);

}  // namespace senary::hermes
