#pragma once

#include "senary/supervisor/descriptor_budget.hpp"
#include "senary/supervisor/service.hpp"

namespace senary {

/// The pipe into a logger, held so that either side can restart without losing a line. It exists only once one of
/// them has started. A logger is ended by closing the pipe; a producer that starts meanwhile gets a new one.
class LogPipe {
 public:
  LogPipe(EventLoop& loop, Service& logger);

  /// Holds a pipe that an earlier supervisor made, unless it has one.
  void adopt(Pipe pipe);

  Result<int> writer();
  /// For the logger's next run: the closed pipe while it holds anything, else the open one.
  Result<int> reader();
  /// Sends the logger `input_arrived` once there is something to read.
  void await_input();
  /// Starts a logger that waits for input, if there is some, without waiting for the loop to notice.
  void start_logger_if_due();

  enum class Urgency {
    /// However long it takes to read everything.
    patient,
    /// A stop command is waiting.
    prompt,
  };

  /// Nothing more will be written for now: lets a running logger read the rest and exit. May be repeated.
  void wind_down(Urgency urgency);
  /// Call after each event of the logger.
  void logger_changed();

  bool has_unread() const;
  /// Whether the running logger will come to the end of all that has been written.
  bool all_closed() const { return !open_.read; }

 private:
  Result<> ensure_open();
  void announce_input();
  void tick();

  Service& logger_;
  Pipe open_;
  /// Held while there is no open pipe.
  descriptor_budget::Reservation room_;
  /// The read end of a pipe that we no longer write to.
  Fd closed_;
  bool awaited_ = false;
  /// The logger's pid while it is being wound down.
  pid_t draining_ = 0;
  Instant last_busy_;
  Instant give_up_at_ = never;
  Watch watch_;
  Timer timer_;
};

}  // namespace senary
