#pragma once

#include <functional>

#include "senary/sys/fd.hpp"

namespace senary {

/// A child that finishes a command's work if the command is killed half way.
/// It has a process group of its own, and shares the locks that the command held when it was made. It does nothing if
/// the command lives to destroy this object. With no pid to spare, the command goes on without one.
class CleanupChild {
 public:
  static constexpr const char* process_name = "senary-backstop";

  /// `finish` runs in the child, with no standard streams. It is told whether `note_signalled` had been called.
  explicit CleanupChild(const std::function<void(bool has_signalled)>& finish);
  CleanupChild(const CleanupChild&) = delete;
  CleanupChild& operator=(const CleanupChild&) = delete;
  ~CleanupChild();

  void note_signalled();
  /// Leaves the rest of the change to the child.
  void hand_over();

 private:
  pid_t child_ = -1;
  Fd lifeline_;
};

}  // namespace senary
