#pragma once

#include "senary/sys/strings.hpp"

/// The files through which /init tells other programs how the container stands.
namespace senary::boot_state {

/// Below the run directory.
inline constexpr const char* exit_code_file = "s6-linux-init-container-results/exitcode";
inline constexpr const char* command_file = "s6/basedir/cmd";
inline constexpr const char* init_pid_file = "s6/basedir/init-pid";
inline constexpr const char* phase_file = "s6/basedir/phase";
/// It has a directory for each service, in which the output relay keeps the latest lines as a log directory does.
inline constexpr const char* kept_lines_directory = "s6/output";

/// The words are equally long, so that the file is rewritten in place.
enum class Phase { booting, running, closing };

/// These two need no free space once the files exist.
Result<> set_phase(Phase phase);
Result<> set_exit_code(int code);

/// Nothing if senary's /init is not running here.
std::optional<Phase> phase();
/// Nothing if the file is absent or holds no number.
std::optional<int> exit_code();

}  // namespace senary::boot_state
