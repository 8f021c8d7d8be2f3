#pragma once

#include "senary/hermes/plan.hpp"
#include "senary/hermes/slots.hpp"

namespace senary::hermes {

/// Reads slots and profiles, or just those in `only`, and changes nothing. It warns of each bad profile.
Result<Survey> survey_site(Site& site, const std::optional<Strings>& only);

/// Whether senary made the slot for a profile of this home which is certainly gone.
bool is_orphan(const Site& site, const Slot& slot);

}  // namespace senary::hermes
