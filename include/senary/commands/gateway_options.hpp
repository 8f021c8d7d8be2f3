#pragma once

#include <array>

#include "senary/cli/command.hpp"
#include "senary/hermes/switching.hpp"

namespace senary::commands {

inline constexpr const char* gateway_group = "Profile gateways";

/// A command's own options, followed by those that say where gateways live.
template <class... Own>
constexpr auto with_site_options(const Own&... own) {
  return std::array{
      own...,
      Option{0, "home", "DIR", "The Hermes home (default: $HERMES_HOME, else /opt/data)"},
      Option{0, "scandir", "DIR", "The scan directory (default: $S6_PROFILE_GATEWAY_SCANDIR, else /run/service)"},
      Option{0, "user", "USER", "The service user (default: hermes for root, else the caller)"},
      Option{0, "template", "DIR", "The service directory that slots copy (default: /etc/senary/gateway)"},
  };
}

inline constexpr auto switch_options =
    with_site_options(Option{0, "all", nullptr, "Every gateway that has a slot"},
                      Option{0, "no-wait", nullptr, "Return once the supervisor has been told"});

Result<hermes::Site> open_site(const Invocation& call, bool make_scan_dir = false);

/// A usage error unless each is a valid profile name.
Result<> check_profile_names(const Strings& names);

/// The body of `gateway start`, `stop` and `restart`.
Result<int> run_switch(const Invocation& call, hermes::Switch change);

}  // namespace senary::commands
