#pragma once

#include "senary/sys/processes.hpp"

namespace senary::init {

/// The last step of a shutdown reaches every other process of the container if init is PID 1, and otherwise only
/// init's descendants.
class Sweep {
 public:
  /// `spared` are left alone: those that carry the output of the rest. Without /proc, an init that is not PID 1 can
  /// reach only `command_group`.
  Sweep(std::vector<pid_t> spared, pid_t command_group) : spared_(std::move(spared)), command_group_(command_group) {
    std::erase(spared_, 0);
  }

  void signal(int number) const;
  /// What still runs, and could be signalled. Without /proc, a single nameless entry stands for all our children.
  std::vector<ProcessInfo> remaining() const;

 private:
  Result<std::vector<ProcessInfo>> targets() const;

  std::vector<pid_t> spared_;
  pid_t command_group_;
};

}  // namespace senary::init
