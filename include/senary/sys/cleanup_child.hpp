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

  /// `finish` runs in the child, with no standard streams. It gets the last `note`, or an empty one.
  explicit CleanupChild(const std::function<void(const std::string& note)>& finish);
  CleanupChild(const CleanupChild&) = delete;
  CleanupChild& operator=(const CleanupChild&) = delete;
  ~CleanupChild();

  pid_t pid() const { return child_; }
  /// Tells the child how far the work has got, in one line.
  void note(std::string_view line);
  /// Leaves the rest of the change to the child.
  void hand_over();

 private:
  pid_t child_ = -1;
  Fd lifeline_;
};

}  // namespace senary
