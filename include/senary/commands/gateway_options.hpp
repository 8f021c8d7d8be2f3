#pragma once

#include <array>

#include "senary/cli/command.hpp"
#include "senary/hermes/switching.hpp"

namespace senary::commands {

inline constexpr const char* gateway_group = "Profile gateways";

/// A command's own options, followed by those that say where gateways live.
template <class... Own>
constexpr auto with_deployment_options(const Own&... own) {
  return std::array{
      own...,
      Option{0, "home", "DIR", "The Hermes home (default: $HERMES_HOME, else /opt/data)"},
      Option{0, "scandir", "DIR", "The scan directory (default: $S6_PROFILE_GATEWAY_SCANDIR, else Hermes's)"},
      Option{0, "user", "USER", "The service user (default: hermes for root, else the caller)"},
      Option{0, "template", "DIR", "The service directory that slots copy (default: /etc/senary/gateway)"},
  };
}

inline constexpr Option all_option{0, "all", nullptr, "Every gateway that has a slot"};
inline constexpr Option no_wait_option{0, "no-wait", nullptr, "Return once the supervisor has been told"};
inline constexpr Option wait_ready_option{0, "wait-ready", nullptr,
                                          "Return once gateway_state.json says that the gateway is running"};
inline constexpr Option start_timeout_option{
    0, "timeout", "TIME", "Wait this long for the start; 0 is for ever (default: 120s with --wait-ready, else 10s)"};

inline constexpr auto stop_options = with_deployment_options(all_option, no_wait_option);
inline constexpr auto start_options =
    with_deployment_options(all_option, no_wait_option, wait_ready_option, start_timeout_option);

/// What --no-wait, --wait-ready and --timeout ask for.
Result<hermes::Waiting> read_waiting(const Invocation& call);

Result<hermes::Deployment> open_deployment(const Invocation& call, bool make_scan_dir = false);

/// A usage error unless each is a valid profile name.
Result<> check_profile_names(const Strings& names);

/// The body of `gateway start`, `stop` and `restart`.
Result<int> run_switch(const Invocation& call, hermes::Switch change);

}  // namespace senary::commands
