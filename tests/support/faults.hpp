#pragma once

#include <memory>

#include "support/shell.hpp"

namespace senary::test {

enum class Fault {
  /// One call fails, with each error that it can give.
  error,
  /// The heap cannot grow for a few attempts, starting at one where it would have.
  allocation,
  /// SIGKILL arrives just before one call that changes something.
  kill,
};

/// A shell script in which one program runs under strace, which makes the fault. The script can use:
///
///     $INJECT COMMAND    runs the program
///     attempt COMMAND    the same; sets $code, and fails unless the program succeeds or names the cause
///     $FAULT             the error's name, `allocation` or `kill`; empty in the run that finds the calls
///     must CONDITION     fails unless the condition holds
///     await CONDITION    the same, with patience; runs $NUDGE between looks
struct Experiment {
  std::string script;
  /// Makes a new place for each run.
  std::function<std::unique_ptr<Place>()> place;
  /// Calls are left alone until after the first with this name. By default, until the C library has started.
  std::string after = {};
  /// If given, the first call of this name fails in every run, and none of its others does.
  std::string first_fails = {};
};

/// Runs the script once to list the program's calls, and then once for each of `sample` faults chosen from them.
/// SENARY_FAULTS overrides `sample` with a number or `all`, and SENARY_FAULT_SEED changes the choice.
/// SENARY_FAULT_CALLS narrows it to the calls whose line in the trace has that text.
void inject_faults(const Experiment& experiment, Fault kind, size_t sample);

}  // namespace senary::test
