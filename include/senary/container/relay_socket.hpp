#pragma once

#include <vector>

#include "senary/sys/datagram.hpp"

/// How the output of a process gets to the relay. The read ends of its pipes go to /init, which holds them so that they
/// survive the relay, and from there to the relay.
namespace senary {

/// Below the run directory. Only the user that /init runs as may write to it.
inline constexpr const char* relay_socket_file = "s6/basedir/output";

/// What SENARY_LOG_PREFIX and SENARY_LOG_FORMAT ask for. With none, only added services use the relay.
enum class Labels { none, prefix, json };
Labels configured_labels();

struct RelayedPipes {
  std::string label;
  /// The read ends for stdout and stderr, or one for both.
  std::vector<Fd> inputs = {};
  /// If there are any, there is one for each input. The relay closes it when all of that input has been passed on.
  std::vector<Fd> receipts = {};
  /// It also copies each input there, and goes no faster than that is read.
  bool echoes = false;

  /// Does not wait.
  Result<> send(FdView socket) const;
  static Result<RelayedPipes> receive(FdView socket);
};

/// Where stdout and stderr lead to the same place, one pipe for both keeps their lines in order.
size_t count_output_pipes(Labels labels);

}  // namespace senary
