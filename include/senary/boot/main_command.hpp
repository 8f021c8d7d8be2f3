#pragma once

#include <array>

#include "senary/sys/event_loop.hpp"
#include "senary/sys/strings.hpp"

namespace senary::boot {

/// The container's CMD. It has a process group of its own, which on a terminal is the foreground one. The caller leads
/// that group only while it starts CMD, so that CMD is no leader and can start a session.
class MainCommand {
 public:
  explicit MainCommand(EventLoop& loop) : loop_(loop) {}

  /// If it cannot start, that is reported and counts as an exit with 126 or 127. `console` has its stdout and stderr,
  /// or -1 for ours.
  void start(const Strings& command, FdView directory, std::array<int, 2> console);
  bool running() const { return pid_ != 0; }
  std::optional<int> exit_code() const { return exit_code_; }

  void signal(int number) const;
  /// Call on SIGCHLD: no shell is there to resume a CMD that Ctrl-Z has suspended.
  void resume_if_suspended() const;
  /// Gives the terminal back to init's process group.
  void release_terminal();

 private:
  EventLoop& loop_;
  pid_t pid_ = 0;
  std::optional<int> exit_code_;
  int terminal_ = -1;
};

}  // namespace senary::boot
