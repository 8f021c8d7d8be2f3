#include "senary/rc/record.hpp"

#include <algorithm>

namespace senary::rc {
namespace {

ptrdiff_t deaths_since(const Record& record, const control::Observation& seen) {
  const auto is_later = [&](const Death& death) { return death.at > record.changed_at; };
  return std::count_if(seen.deaths.begin(), seen.deaths.end(), is_later);
}

/// A longrun that was on its way when the record was made had one death to come.
bool has_run_since(const Record& record, const control::Observation& seen) {
  return deaths_since(record, seen) > (record.is_moving() || record.state == State::failed ? 1 : 0);
}

Standing standing_of_longrun(const Record& record, const control::Observation& seen) {
  const control::Diagnosis found = control::judge(seen, record.changed_at);
  if (seen.status.want_up) return found.state == control::State::up ? Standing::up : Standing::starting;
  if (found.state == control::State::skipped) return Standing::skipped;
  if (found.state == control::State::done) return Standing::done;
  // A start that has failed leaves a `down` file, unless the restart policy has stayed in force.
  const bool start_has_failed = record.state == State::failed && seen.has_down_file && !has_run_since(record, seen);
  return start_has_failed || found.reason == control::Diagnosis::Reason::gave_up ? Standing::failed : Standing::stopped;
}

Standing standing_of_oneshot(State state) {
  switch (state) {
    case State::up: return Standing::up;
    case State::starting: return Standing::starting;
    case State::skipped: return Standing::skipped;
    case State::failed: return Standing::failed;
    default: return Standing::stopped;
  }
}

}  // namespace

Assessment assess(const Record& record, const control::Observation* seen) {
  Assessment found{.standing = seen != nullptr ? standing_of_longrun(record, *seen) : standing_of_oneshot(record.state),
                   .owed = record.owed,
                   .is_active = seen != nullptr ? !control::is_stopped(seen->status) : record.state == State::up,
                   .record = record};
  // The supervisor may have yet to read the last command that it was sent.
  const bool is_unconfirmed = seen != nullptr && record.is_moving() && deaths_since(record, *seen) == 0;
  if (is_unconfirmed && record.state == State::stopping && found.standing == Standing::up)
    found.standing = Standing::starting;
  found.is_active = found.is_active || (record.is_moving() && record.is_busy()) ||
                    (is_unconfirmed && record.state == State::starting && found.standing == Standing::stopped);
  const bool is_outdated =
      seen != nullptr && !found.is_active && !record.is_held_down() && has_run_since(record, *seen);
  if (is_outdated || (record.owed == Owed::request && record.requester == 0)) found.owed = Owed::none;
  if (is_outdated) found.caught_up = State::down;
  if (found.is_active && record.state != State::up && !record.is_moving()) found.caught_up = State::up;
  if (record.is_held_down()) found.standing = Standing::stopped;
  if (found.owed != Owed::none && !found.is_wanted()) found.standing = Standing::owed;
  return found;
}

}  // namespace senary::rc
