#pragma once

#include "senary/sys/strings.hpp"

namespace senary::hermes {

/// How the container was started.
struct Boot {
  /// CMD as `hermes` gets it: without the wrapper, and without the word `hermes`.
  Strings arguments;
  bool init_is_pid_1 = true;

  bool is_dashboard() const { return !arguments.empty() && arguments[0] == "dashboard"; }
  /// Hermes hands `gateway run` to the supervisor only if that is PID 1.
  bool runs_own_gateway() const;
};

/// Asks senary's /init, else stock s6-overlay's rc.init. With neither, there is no CMD.
Boot inspect_boot();

}  // namespace senary::hermes
