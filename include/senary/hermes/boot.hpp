#pragma once

#include "senary/sys/strings.hpp"

namespace senary::hermes {

/// How the container was started.
struct Boot {
  /// CMD as `hermes` gets it: without the wrapper, and without the word `hermes`.
  Strings arguments;
  /// Hermes hands `gateway run` to the supervisor only if that is PID 1, and no option or variable says otherwise.
  bool hands_over = true;

  /// CMD is `dashboard` or `serve`, which are meant to run beside a container that has the gateways.
  bool is_web_server() const;
  /// If CMD asks for a gateway, the profile that its options name, which is empty if they name none.
  std::optional<std::string> gateway() const;
  /// The same if CMD runs that gateway itself.
  std::optional<std::string> unsupervised_gateway() const { return hands_over ? std::nullopt : gateway(); }
};

/// Asks senary's /init, else stock s6-overlay's rc.init. With neither, there is no CMD.
Boot inspect_boot();

}  // namespace senary::hermes
