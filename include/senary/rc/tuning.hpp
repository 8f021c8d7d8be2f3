#pragma once

#include "senary/rc/definition.hpp"

namespace senary::rc {

/// The container's variables that tune boot and shutdown. Each is read when it is needed, so a boot script can set
/// it. An invalid number is reported, once, and its default used.
std::string tuning_text(const char* name);
unsigned tuning_number(const char* name, unsigned fallback);
Millis tuning_time(const char* name, Millis fallback);

/// S6_BEHAVIOUR_IF_STAGE2_FAILS
enum class OnFailure { go_on, warn, stop };
OnFailure failure_policy();

/// SENARY_STOP_TIMEOUT; 0 for none.
Millis stop_timeout();

Sources configured_sources();

}  // namespace senary::rc
