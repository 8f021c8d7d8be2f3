#pragma once

#include <csignal>

#include "senary/sys/clock.hpp"

namespace senary {

/// While it lives, blocking calls fail with EINTR from `deadline` on. For calls that take no timeout.
class Alarm {
 public:
  explicit Alarm(Instant deadline);
  Alarm(const Alarm&) = delete;
  Alarm& operator=(const Alarm&) = delete;
  ~Alarm();

 private:
  bool armed_;
  timer_t timer_{};
  struct sigaction old_action_ {};
  sigset_t old_mask_{};
};

}  // namespace senary
