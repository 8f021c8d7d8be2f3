#pragma once

#include "senary/sys/strings.hpp"

namespace senary::hermes {

/// How the container was started.
struct Boot {
  /// CMD as `hermes` gets it: without the wrapper, and without the word `hermes`.
  Strings arguments;
  /// Hermes hands `gateway run` to the supervisor only if that is PID 1, and no option or variable says otherwise.
  bool hands_over = true;

  bool is_dashboard() const { return !arguments.empty() && arguments[0] == "dashboard"; }
  /// The profile whose gateway CMD asks for, if it does.
  std::optional<std::string> gateway() const;
  /// The same if CMD runs that gateway itself.
  std::optional<std::string> unsupervised_gateway() const { return hands_over ? std::nullopt : gateway(); }
};

/// Asks senary's /init, else stock s6-overlay's rc.init. With neither, there is no CMD.
Boot inspect_boot();

}  // namespace senary::hermes
