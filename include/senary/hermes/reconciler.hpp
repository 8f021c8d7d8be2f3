#pragma once

#include "senary/hermes/plan.hpp"
#include "senary/hermes/site.hpp"

namespace senary::hermes {

/// Carries out a plan, and rewrites each step that turns out otherwise. With `scan`, it asks for one scan and waits
/// until every slot is supervised. It reports problems as it goes, and returns false if a profile got no slot.
bool apply_plan(Site& site, std::vector<Step>& plan, bool scan);

/// Adds a line a step to HOME/logs/container-boot.log.
Result<> append_boot_log(const std::string& home, const std::vector<Step>& steps);

}  // namespace senary::hermes
