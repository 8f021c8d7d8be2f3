#pragma once

#include "senary/init/helper.hpp"

namespace senary::init {

/// With S6_LOGGING=1 or 2: an s6-log that takes the place of this process's stdout and stderr, and so of everyone's.
class CatchAll {
 public:
  explicit CatchAll(EventLoop& loop) : loop_(loop) {}

  /// Does nothing unless S6_LOGGING asks for it.
  Result<> start();
  /// Takes the console back. The logger ends once everyone else has let go of its pipe.
  void close();
  /// Closes, and waits until the logger has written what is left.
  void stop();
  pid_t pid() const { return logger_ ? logger_->pid() : 0; }

 private:
  EventLoop& loop_;
  Fd input_;
  Fd console_out_;
  Fd console_err_;
  std::optional<Helper> logger_;
};

}  // namespace senary::init
