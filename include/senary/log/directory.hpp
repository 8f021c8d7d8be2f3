#pragma once

#include "senary/log/archiver.hpp"
#include "senary/sys/lock.hpp"

namespace senary::log {

/// A log directory: its lock, its `current` file and the decision to rotate. It never waits and never gives up.
class Directory {
 public:
  /// `action` must outlive it.
  explicit Directory(const Action& action);

  /// Makes the directory if need be, locks it and recovers from an interruption. EBUSY if it has a logger.
  Result<> open();

  Backlog& backlog() { return backlog_; }
  /// Asks for a rotation at the next line end.
  void rotate_soon() { rotation_wanted_ = true; }
  /// Says that no more lines will come.
  void close_soon() { closing_ = true; }
  bool is_closed() const { return phase_ == Phase::closed; }

  /// Writes, rotates and closes as far as can be done now.
  void advance();
  /// The failure that it is going to try again after; empty if there is none.
  std::string trouble() const { return cooldown_.cause().empty() ? archiver_.trouble() : cooldown_.cause(); }
  /// When to advance again, unless lines come or a child dies first.
  Instant deadline() const;
  void child_died(pid_t pid, int wait_status) { archiver_.child_died(pid, wait_status); }

 private:
  enum class Phase { write, retire, renew, closed };

  /// Returns whether there may be more to do at once.
  Result<bool> take_step();
  Result<bool> write_or_decide();
  /// How much of the backlog belongs in this `current`. 0 if the next line calls for a new one.
  size_t fitting_bytes() const;
  Result<> attach();
  Result<> open_current();
  /// The same, and first makes the directory again if it has been removed.
  Result<> renew_current();
  Result<> complete_current();

  const Action& action_;
  FileModes modes_;
  Cooldown cooldown_;
  Archiver archiver_;
  Backlog backlog_;
  Fd dir_;
  HeldLock lock_;
  Fd current_;
  uint64_t size_ = 0;
  Instant next_period_ = never;
  Phase phase_ = Phase::write;
  bool within_line_ = false;
  bool write_failed_ = false;
  bool rotation_wanted_ = false;
  bool closing_ = false;
};

}  // namespace senary::log
