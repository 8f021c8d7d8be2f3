#pragma once

#include "senary/launch/time_zone.hpp"

namespace senary::launch {

/// `YYYY-MM-DD HH:MM`, with `:SS` if asked.
std::string format_local_time(Moment moment, const TimeZone& zone, bool with_seconds = false);

/// The first moment after `after` at which the schedule is due. A fixed time is due once: the first time round in an
/// hour that is repeated, and right after an hour that is skipped. A wildcard is due whenever the clock shows it.
Moment next_moment(const Schedule& schedule, const TimeZone& zone, Moment after);

struct ClockReading {
  WallTime wall;
  /// This never jumps, and goes on while the machine is suspended.
  Duration since_boot;
};

/// Keeps track of when a job is next due, as the clocks run, jump and pause. It reads no clock itself.
class Timetable {
 public:
  /// A time that has passed by more than this has been missed.
  static constexpr Seconds tolerance{60};
  /// A clock that is set back by more than this is taken to have been wrong, so its times come again.
  static constexpr Seconds largest_correction{3 * 3600};

  Timetable(const Schedule& schedule, TimeZone zone, ClockReading start);

  /// Whether a run is due now. Either way, `due` is in the future afterwards.
  bool advance(ClockReading now);

  /// When to call `advance` next, unless the wall clock is set before then.
  WallTime due() const { return due_; }

 private:
  Schedule schedule_;
  TimeZone zone_;
  WallTime due_;
  /// For an interval, the same on the other clock.
  Duration due_since_boot_;
  /// For cron's fields, the latest time that has been seen. Nothing up to it is due again.
  WallTime latest_;
};

}  // namespace senary::launch
