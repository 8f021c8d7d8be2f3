#pragma once

#include "senary/sys/clock.hpp"

namespace senary {

/// Decides which of a service's deaths get a line in the container's log: the first three of a series, and then one
/// after a minute, two, four and so on up to an hour. A series ends with a minute in which there is no death.
class DeathReport {
 public:
  /// What follows the service's name. Of runs that end well one after another, only the first is told.
  std::optional<std::string> line_for(int wait_status, bool has_ended_well, Instant now);

 private:
  Instant last_death_;
  Instant quiet_until_;
  unsigned told_ = 0;
  unsigned untold_ = 0;
  bool last_ended_well_ = false;
};

}  // namespace senary
