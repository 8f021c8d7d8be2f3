#pragma once

#include "senary/check/script_check.hpp"

namespace senary::check {

/// Reads the scripts that no service leads to, in the usual places: health checks, entry points, cron jobs,
/// logrotate's and certbot's hooks, and the directories where images keep their helpers.
void check_hooks(const Image& image, ScriptCheck& scripts, Report& report);

}  // namespace senary::check
