#pragma once

#include "senary/check/chain.hpp"

namespace senary::check {

/// The first option of a call to one of execline's programs that the bundled version does not have.
std::optional<std::string> find_refused_option(const Call& call);

}  // namespace senary::check
