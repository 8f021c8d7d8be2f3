#pragma once

#include "senary/operations/roster.hpp"

namespace senary::operations {

/// `unknown` is for a service whose files the caller may not read.
enum class State { up, starting, stopping, backoff, down, failed, skipped, done, unsupervised, unknown };

std::string_view name_of(State state);

/// How a service is doing, and why.
struct Condition {
  std::string name;
  State state = State::down;
  /// 0 unless `run` is running.
  pid_t pid = 0;
  bool ready = false;
  /// Since the last change.
  Duration age = 0ms;
  unsigned restarts = 0;
  /// 128 plus the signal, if there was one.
  std::optional<int> last_exit = std::nullopt;
  std::string note = {};
  /// Failed, crash-looping, or wanted up and not ready.
  bool unwell = false;
};

Condition examine(const Roster& roster, const Subject& subject);

/// Every service. Loggers and the built-in stages of the boot are included only when they are unwell.
Result<std::vector<Condition>> examine_all(const Roster& roster);

/// `3s`, `5m 2s`, `2h 5m`, `3d 2h`
std::string short_duration(Duration duration);

}  // namespace senary::operations
