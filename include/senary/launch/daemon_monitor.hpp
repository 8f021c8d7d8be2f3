#pragma once

#include "senary/launch/note_file.hpp"
#include "senary/launch/service_spec.hpp"

namespace senary::launch {

/// What a monitor takes from its service directory before it changes user and leaves that.
struct MonitorFiles {
  /// Waits until the daemon of a monitor that was killed is gone.
  static MonitorFiles open();

  int stop_signal;
  int reload_signal;
  NoteFile note;
  NoteFile fault;
  /// The lock that the next monitor waits for.
  Fd turn;
};

/// Stands in for the daemon of `pid-file` as the supervised process, and returns that daemon's exit code.
///
/// It passes signals on to whichever process the file names at the time, so it follows an upgrade in place. Once the
/// daemon has ended with no successor, it stops the rest of the daemon's process group. If the monitor is killed, its
/// cleanup child kills that group. Readiness is announced on `notification`, if that is open.
Result<int> monitor_daemon(const ServiceSpec& spec, const Environment& environment, const MonitorFiles& files,
                           Fd notification);

}  // namespace senary::launch
