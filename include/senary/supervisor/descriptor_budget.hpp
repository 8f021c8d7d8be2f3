#pragma once

#include "senary/sys/fd.hpp"

/// The kernel hands out the lowest free descriptor, so keeping lasting ones below a ceiling leaves the rest of the
/// table for the passing work of services that are already supervised.
namespace senary::descriptor_budget {

/// Raises the limit and prepares spawning for a large table. Call it before opening anything that lasts.
void set_up();

enum class Use {
  /// Also what a service can run without.
  new_service,
  /// A log or notification pipe of a service that is already supervised.
  pipe,
};

/// EMFILE if `fd` is too high to keep.
Result<> admit(FdView fd, Use use);

Result<Pipe> lasting_pipe(Use use = Use::pipe);

/// Keeps new services from taking the room of a pipe that will be made later.
class Reservation {
 public:
  Reservation() { hold(true); }
  Reservation(const Reservation&) = delete;
  Reservation& operator=(const Reservation&) = delete;
  ~Reservation() { hold(false); }

  void hold(bool wanted);

 private:
  bool held_ = false;
};

}  // namespace senary::descriptor_budget
