#pragma once

#include "senary/definitions/definition.hpp"
#include "senary/launch/instances.hpp"

namespace senary::definitions {

/// Replaces each longrun that has `instances` by NAME@1 to NAME@N, with N at least `least`, and a bundle NAME.
void expand_instances(std::vector<Definition>& definitions, unsigned least, Findings& findings);

}  // namespace senary::definitions
