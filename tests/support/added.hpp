#pragma once

#include "support/container.hpp"

/// For cases about the services that `senary add` makes.
namespace senary::test {

/// Runs a Dockerfile's steps, requires `senary check` to have nothing to say, and boots the result with the usual CMD.
inline ContainerOptions built(const std::string& steps, ContainerOptions options = {}) {
  options.args = {"sh", "-ec",
                  "test -e /built || {\n" + steps +
                      "\ntouch /built; }\n"
                      "senary check >/tmp/found 2>&1 && ! test -s /tmp/found || { cat /tmp/found >/journal; exit; }\n"
                      "exec /init sh -c 'echo cmd >/journal; exec sleep 1000'"};
  return options;
}

/// NAME=STATE for each service.
inline std::string states(Container& box) {
  return box.ok("senary status | awk 'NR > 1 { print $1 \"=\" $2 }' | xargs");
}

/// The end of a script that waits for signals, and runs its traps at once.
inline const std::string await_signals = "while :; do sleep 1000 & wait $! || :; done";

}  // namespace senary::test
