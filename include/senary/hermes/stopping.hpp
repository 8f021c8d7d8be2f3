#pragma once

#include "senary/control/mover.hpp"
#include "senary/hermes/slots.hpp"

namespace senary::hermes {

/// Tells a gateway to stop, and to be killed if it outstays its time. Begin several before finishing any, and they stop
/// side by side. `slot` must outlive the move. A slot with no supervisor counts as stopped.
Result<control::Move> begin_stop(Site& site, const Slot& slot);

/// Waits until `finish` is over, and then kills what is left of the gateway's process group.
Result<> finish_stop(Site& site, const Slot& slot, control::Move& stop);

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
