#pragma once

#include "senary/launch/note_file.hpp"
#include "senary/launch/service_spec.hpp"

/// The `ready-check` and `health-check` of an added service. Both start in its directory.
namespace senary::launch {

/// Notes what the file of `--ready file:` is like before a run, so that what the last run has left does not count.
void note_ready_baseline(const ServiceSpec& spec, const NoteFile& baseline);

/// Whether the spec waits for a file.
bool has_ready_file(const ServiceSpec& spec);

enum class Check { ready, health };

/// Makes one try as the service's user, or with `flag-patient-check` as many as a `--ready` target takes, and returns
/// the exit code. The cause of a failure is kept for `senary status`, and logged if the failure counts.
int run_check(const ServiceSpec& spec, Check check);

}  // namespace senary::launch
