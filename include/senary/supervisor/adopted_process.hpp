#pragma once

#include "senary/supervisor/supervise_dir.hpp"

namespace senary {

/// Starts supervise/process for the next `run`. The child completes it with its pid before it execs, so that there is
/// no moment at which a supervisor could be killed and leave a service that nothing records.
Result<Fd> begin_process_record(const SuperviseDir& files, FdView dir);

/// A `run` that has outlived the supervisor that started it. It is no child of ours, so it is held by a pidfd. Where
/// there is none, it is known by its pid and start time, and looked at four times a second.
class AdoptedProcess {
 public:
  /// The process that supervise/process records, if it is still that process. A record that a user could have written
  /// is believed only about a process of that user.
  static Result<std::optional<AdoptedProcess>> find(const SuperviseDir& files, FdView dir);

  pid_t pid() const { return pid_; }
  /// The user who could have written the record.
  std::optional<uid_t> claimant() const { return claimant_; }
  /// Turns readable when it is time to ask `has_exited`.
  int fd() const { return pidfd_ ? pidfd_.get() : ticker_.get(); }
  bool has_exited() const;
  Result<> signal(int number, bool whole_group) const;
  /// How it ended, if the kernel still tells.
  std::optional<int> wait_status() const;

  /// Opens anew the pipe that it has as descriptor `number`.
  Result<Pipe> reopen_pipe(int number) const;

 private:
  pid_t pid_ = 0;
  uint64_t start_time_ = 0;
  std::optional<uid_t> claimant_;
  Fd pidfd_;
  Fd ticker_;
};

}  // namespace senary
