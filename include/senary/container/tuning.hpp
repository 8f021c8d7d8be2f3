#pragma once

#include "senary/container/run_directory.hpp"

namespace senary {

/// The container's variables that tune boot and shutdown. Each is read when it is needed, so a boot script can set
/// it. An invalid number is reported, once, and its default used.
std::string tuning_text(const char* name);
unsigned tuning_number(const char* name, unsigned fallback);
Millis tuning_time(const char* name, Millis fallback);

/// S6_BEHAVIOUR_IF_STAGE2_FAILS
enum class OnFailure { go_on, warn, stop };
OnFailure failure_policy();

/// SENARY_STOP_TIMEOUT; 0 for none. It takes a unit, and a bare number that may mean seconds counts as invalid.
Millis stop_timeout();

/// S6_KILL_GRACETIME: the time between SIGTERM and SIGKILL for whatever the shutdown finds running.
inline Millis kill_grace() { return tuning_time("S6_KILL_GRACETIME", 3s); }

/// Whether a value of SENARY_LOG_FORMAT asks for JSON, and the service that senary's own lines then belong to.
inline bool is_json_format(std::string_view value) { return lowercase(trim(value)) == "json"; }
inline constexpr const char* own_log_label = "senary";

/// `environment` with the PATH that root's scripts are to have now.
Environment with_guarded_path(Environment environment);

}  // namespace senary
