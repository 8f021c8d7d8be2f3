#pragma once

#include "senary/hermes/slots.hpp"

namespace senary::hermes {

/// A gateway that has been told to stop. Begin several before finishing any, and they stop side by side.
class Stopping {
 public:
  /// `slot` must outlive the object. A slot with no supervisor counts as stopped.
  static Result<Stopping> begin(Site& site, const Slot& slot);

  /// Waits until `finish` is over, killing a gateway that outstays its time, and then what is left of its group.
  Result<> finish(Site& site) const;

 private:
  const Slot* slot_ = nullptr;
  pid_t group_ = 0;
  Instant kill_at_;
};

/// Moves a locked slot to a dot name, which it returns. The next prune ends its supervision.
Result<std::string> retire_slot(Site& site, const Slot& slot);

/// Waits until a retired slot and its logger have been let go, then deletes it. Without `pruned`, or if they
/// linger, it tells the supervisors itself. The caller must not hold the slot's lock.
Result<> dispose_of(Site& site, const std::string& entry, bool pruned);

/// Deletes the slots that killed commands left unfinished, and returns those that they left retired.
Strings sweep_abandoned(Site& site);

/// Prunes once and disposes of every entry.
Result<> prune_and_dispose(Site& site, const Strings& entries);

}  // namespace senary::hermes
