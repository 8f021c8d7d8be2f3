#pragma once

#include <csignal>

#include "senary/sys/fd.hpp"
#include "senary/sys/strings.hpp"

namespace senary::init {

/// What init sends the sequencer to start the shutdown. Any other signal from init is one to pass on to CMD.
inline constexpr int shutdown_signal = SIGALRM;

struct SequencerPlan {
  Strings command;
  /// Where CMD runs.
  int directory = AT_FDCWD;
  /// Where to hand the output of oneshots, if it is to be labelled.
  int relay_socket = -1;
  /// For one that takes over from a sequencer that died.
  bool shutdown_only = false;
};

/// The life of init's one long-lived child: boots, waits for CMD or a request to stop, and stops the services in
/// order. It reaches the supervisor only through the file system. Returns the container's exit code.
Result<int> run_sequencer(const SequencerPlan& plan);

}  // namespace senary::init
