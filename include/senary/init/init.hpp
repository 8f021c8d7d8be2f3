#pragma once

#include <array>
#include <csignal>

#include "senary/sys/fd.hpp"
#include "senary/sys/strings.hpp"

namespace senary::init {

/// What init sends the sequencer to start the shutdown. Any other signal from init may be one to pass on to CMD.
inline constexpr int shutdown_signal = SIGALRM;
/// What the sequencer gets if an init that is not PID 1 is killed. Init also passes its own SIGHUP on.
inline constexpr int orphaned_signal = SIGHUP;

struct SequencerPlan {
  Strings command;
  /// Where CMD runs.
  int directory = AT_FDCWD;
  /// If all output is labelled, the stdout and stderr that CMD is to have.
  std::array<int, 2> console = {-1, -1};
  /// The container's NOTIFY_SOCKET, if SENARY_NOTIFY is set.
  std::optional<std::string> notify_socket = std::nullopt;
  Instant began = now();
  pid_t init = 0;
  /// It takes over from a sequencer that died.
  bool shutdown_only = false;
};

/// Takes CMD out of this process's command line. Whoever signals the programs that look like CMD would otherwise end
/// the container.
void hide_command(const Strings& command);

/// Runs the container: prepares the state directory, supervises and reaps, and at the end stops whatever is left.
/// `sequence` boots and shuts down meanwhile, in a forked child, so none of its code runs in this process. Returns the
/// container's exit code. Only the set-up can fail.
Result<int> run_init(const Strings& command, Result<int> (*sequence)(const SequencerPlan& plan));

}  // namespace senary::init
