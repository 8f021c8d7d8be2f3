#pragma once

#include "senary/rc/job.hpp"
#include "senary/rc/live.hpp"

namespace senary::rc {

/// What jobs share.
struct Context {
  EventLoop& loop;
  Live& live;
  /// The variables that scripts get.
  Environment environment;
  /// The container is stopping: a failure holds nothing up, and the scanner keeps nothing that it lets go of.
  bool shutdown = false;
  /// Someone is waiting to be told the outcome: a longrun's first crash ends the wait, though not its restarts.
  bool attended = false;
  /// May add streams to the command of a oneshot. The descriptors stay open until it has started.
  std::function<std::vector<Fd>(const std::string& service)> output_for = {};

  /// `environment`, as it is for a script that starts now.
  Environment script_environment() const;
};

/// The work of moving one service up or down.
std::unique_ptr<Job> make_job(Context& context, size_t service, Direction direction);

}  // namespace senary::rc
