#pragma once

#include "senary/hermes/deployment.hpp"
#include "senary/hermes/plan.hpp"

namespace senary::hermes {

/// Reads slots and profiles, or just those in `only`, and changes nothing. It warns of each bad profile.
Result<Survey> survey_deployment(Deployment& deployment, const std::optional<Strings>& only);

/// Carries out a plan, and rewrites each entry that turns out otherwise. With `scan`, it asks for one scan and waits
/// until every slot is supervised. It reports problems as it goes, and returns false if a profile got no slot.
bool apply_plan(Deployment& deployment, std::vector<PlanEntry>& plan, bool scan);

/// Adds a line an entry to HOME/logs/container-boot.log.
Result<> append_boot_log(const std::string& home, const std::vector<PlanEntry>& entries);

}  // namespace senary::hermes
