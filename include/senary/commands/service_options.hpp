#pragma once

#include <array>

#include "senary/cli/command.hpp"
#include "senary/operations/switching.hpp"

namespace senary::commands {

inline constexpr const char* services_group = "Services";

inline constexpr Option scandir_option{0, "scandir", "DIR",
                                       "The scan directory (default: $S6_PROFILE_GATEWAY_SCANDIR, else /run/service)"};

inline constexpr Option timeout_option{0, "timeout", "TIME",
                                       "Give up after this long (default 60s; 0 for never; a bare number is ms)"};
Result<Instant> deadline_of(const Invocation& call);

inline constexpr std::array switching_options{timeout_option, scandir_option};

/// All of `senary start`, `stop` and `restart`.
Result<int> run_switch(const Invocation& call, const rc::Request& request);

}  // namespace senary::commands
