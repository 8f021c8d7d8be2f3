#pragma once

#include "senary/sys/processes.hpp"

namespace senary::init {

/// The last step of a shutdown reaches every other process of the container if init is PID 1, and otherwise only
/// init's descendants.
class Sweep {
 public:
  /// `spared` are left alone: those that carry the output of the rest.
  explicit Sweep(std::vector<pid_t> spared) : spared_(std::move(spared)) { std::erase(spared_, 0); }

  void signal(int number) const;
  /// What still runs, and could be signalled. Without /proc, a single nameless entry stands for all.
  std::vector<ProcessInfo> remaining() const;

 private:
  Result<std::vector<ProcessInfo>> targets() const;

  std::vector<pid_t> spared_;
};

}  // namespace senary::init
