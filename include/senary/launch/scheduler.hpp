#pragma once

#include <csignal>

#include "senary/launch/schedule.hpp"
#include "senary/sys/spawn.hpp"

namespace senary::launch {

struct Job {
  /// It gets a process group of its own.
  SpawnRequest request;
  /// What a running job gets at a stop, in place of the signal that came.
  std::optional<int> stop_signal = std::nullopt;
  /// A further signal that asks for a stop.
  int stop_request = SIGTERM;
  /// How long a running job may go on at a stop before it is signalled.
  Millis grace = 0ms;
  /// Otherwise SIGHUP goes to a running job, like SIGUSR1 and SIGUSR2.
  bool ignores_hangup = false;
  /// The limit that the job keeps to by itself, if it has one.
  std::optional<Millis> timeout = std::nullopt;
};

/// Runs a job whenever it is due and is not running already, until SIGTERM, SIGINT or SIGQUIT. A running job is then
/// signalled and awaited, with all that it has started. `tz` is the value of TZ that rules the schedule.
Result<> run_on_schedule(const Schedule& schedule, const std::optional<std::string>& tz, const Job& job);

}  // namespace senary::launch
