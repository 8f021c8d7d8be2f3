#pragma once

#include "senary/control/mover.hpp"
#include "senary/hermes/slots.hpp"

namespace senary::hermes {

/// A gateway's run on its way to its end. Begin several before finishing any, and they stop side by side.
class Stop {
 public:
  struct Options {
    /// The supervisor is told at the same time to start it again, so that it does even if this process is killed.
    bool restarts = false;
    /// It has been told already, and is only waited for.
    bool is_under_way = false;
  };

  /// Announces the stop to Hermes and signals it. `slot` must outlive the stop. With no supervisor it counts as
  /// stopped.
  static Result<Stop> begin(Deployment& deployment, const Slot& slot, const Options& options);

  /// Waits a few seconds from the signal, and then says which gateway is being waited for.
  void report_if_slow();
  /// Waits until `finish` is over, killing a gateway that outstays its time, and then what is left of its process
  /// group.
  Result<> finish();

 private:
  Stop(Deployment& deployment, const Slot& slot, control::Move move, Millis grace)
      : deployment_(&deployment), slot_(&slot), move_(std::move(move)), grace_(grace) {}

  Deployment* deployment_;
  const Slot* slot_;
  control::Move move_;
  Millis grace_;
  Instant report_at_ = now() + 3s;
};

/// Moves a locked slot to a dot name, which it returns. The next prune ends its supervision.
Result<std::string> retire_slot(Deployment& deployment, const Slot& slot);

/// Waits until a retired slot and its logger have been let go, then deletes it. Without `pruned`, or if they
/// linger, it tells the supervisors itself. The caller must not hold the slot's lock.
Result<> dispose_of(Deployment& deployment, const std::string& entry, bool pruned);

/// Has the scanner let go of one stopped gateway, so that it has room for a slot that is wanted up. The stopped slot
/// stays, unsupervised. Returns false if there is none to spare.
Result<bool> evict_stopped_slot(Deployment& deployment);

/// Deletes the slots that killed commands left unfinished, and returns those that they left retired.
Strings sweep_abandoned(Deployment& deployment);

/// Prunes once and disposes of every entry.
Result<> prune_and_dispose(Deployment& deployment, const Strings& entries);

}  // namespace senary::hermes
