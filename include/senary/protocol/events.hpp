#pragma once

#include "senary/sys/files.hpp"

namespace senary {

/// The letters that a supervisor sends to the FIFOs in event/.
namespace event {
inline constexpr char supervised = 's';
inline constexpr char up = 'u';
inline constexpr char ready = 'U';
inline constexpr char died = 'd';
inline constexpr char finished = 'D';
inline constexpr char failed_for_good = 'O';
inline constexpr char released = 'x';
/// These two come from whoever runs a scheduled job.
inline constexpr char job_started = 'j';
inline constexpr char job_ended = 'J';
}  // namespace event

inline constexpr mode_t event_directory_mode = 03730;

/// Sends `events` to every listener without blocking, and removes FIFOs that nobody reads. `dir` is read to its end.
Result<> notify_listeners(FdView dir, std::string_view events);

/// A FIFO in an event directory, removed again on destruction.
class Listener {
 public:
  /// Once this returns no event is missed, so the status may be read.
  static Result<Listener> subscribe(Fd event_dir);

  Listener() = default;
  Listener(Listener&&) = default;
  Listener& operator=(Listener&&) = delete;
  ~Listener();

  int fd() const { return fifo_.get(); }
  /// The events that have arrived, without waiting.
  std::string take();

 private:
  Fd dir_;
  Fd fifo_;
  std::string name_;
};

}  // namespace senary
