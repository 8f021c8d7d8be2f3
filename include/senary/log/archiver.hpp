#pragma once

#include "senary/log/archives.hpp"
#include "senary/log/backlog.hpp"

namespace senary::log {

/// Turns a directory's `previous` into an archive, through the processor if there is one. It never waits.
class Archiver {
 public:
  /// `action` must outlive it.
  Archiver(const Action& action, FileModes modes) : action_(action), modes_(modes), cooldown_(action.cooldown) {}

  bool is_idle() const { return phase_ == Phase::idle; }
  /// Takes on a new `previous`, when idle.
  void start() { phase_ = action_.rotation.processor.empty() ? Phase::archive_previous : Phase::spawn; }
  /// Does whatever can be done now.
  void advance(FdView dir);
  const std::string& trouble() const { return cooldown_.cause(); }
  /// When to advance again, unless a child dies first.
  Instant deadline() const { return cooldown_.deadline(); }
  void child_died(pid_t pid, int wait_status);

 private:
  enum class Phase { idle, archive_previous, spawn, wait, commit, archive_processed, trim };

  /// Each step can be repeated. Returns the next one.
  Result<Phase> take_step(FdView dir);
  Result<Phase> spawn_processor(FdView dir);
  Result<> commit(FdView dir);

  const Action& action_;
  FileModes modes_;
  Cooldown cooldown_;
  Phase phase_ = Phase::idle;
  pid_t processor_ = 0;
  Fd processed_;
  Fd new_state_;
};

}  // namespace senary::log
