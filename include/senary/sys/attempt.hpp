#pragma once

#include "senary/sys/spawn.hpp"

namespace senary {

/// One run of a program that may hang. If it still runs at destruction it gets SIGTERM, then SIGKILL, and so does its
/// process group if it has its own.
class Attempt {
 public:
  static Result<Attempt> start(const Strings& arguments, Grouping grouping);
  Attempt(Attempt&& other) noexcept : pid_(std::exchange(other.pid_, 0)), leads_group_(other.leads_group_) {}
  Attempt& operator=(Attempt&&) = delete;
  ~Attempt();

  /// Whether it exited 0, or nothing while it runs. It does not wait, and gives its answer once.
  std::optional<bool> succeeded();

 private:
  Attempt(pid_t pid, bool leads_group) : pid_(pid), leads_group_(leads_group) {}

  pid_t pid_;
  bool leads_group_;
};

}  // namespace senary
