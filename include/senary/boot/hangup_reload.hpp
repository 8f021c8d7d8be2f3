#pragma once

#include "senary/rc/process.hpp"

namespace senary::boot {

/// Runs `senary reload` for the services of SENARY_RELOAD_ON_HUP.
class HangupReload {
 public:
  explicit HangupReload(EventLoop& loop) : process_(loop) {}
  /// Requests that come during a reload lead to one more.
  void request();

 private:
  rc::Process process_;
  bool is_due_again_ = false;
};

}  // namespace senary::boot
