#pragma once

/// The files through which a service says more about itself than its supervisor knows.
namespace senary {

/// A run that has to wait before it can do its work may write its pid, a blank and the reason to this file.
inline constexpr const char* waiting_file = "supervise/waiting";
/// If this file exists, something other than the supervisor runs the service. It says what does.
inline constexpr const char* elsewhere_file = "supervise/elsewhere";
/// A run may write its pid, a blank and a line about itself to this file. It is shown while nothing is amiss.
inline constexpr const char* note_file = "supervise/note";

/// Likewise for a run that cannot do its work. While there is a line, the service fails `senary health`.
inline constexpr const char* fault_file = "supervise/fault";

/// A check may write the pid of the run, a blank and why it has failed to this file.
inline constexpr const char* check_failure_file = "supervise/check";
/// Here the launcher keeps what the file of `--ready file:` was like before the run, for the check to compare.
inline constexpr const char* ready_baseline_file = "supervise/ready-baseline";

}  // namespace senary
