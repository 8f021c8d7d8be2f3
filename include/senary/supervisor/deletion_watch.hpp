#pragma once

#include "senary/sys/event_loop.hpp"

namespace senary {

/// How long a deleted service has to stop. With the delay in noticing, it is gone within a second.
inline constexpr Millis deleted_service_grace = 600ms;

/// Calls back shortly after a directory has been removed from a watched one, or has changed its owner or mode.
/// Without inotify it never does. The parent is watched because a directory that is held open gets no event of its own.
class DeletionWatch {
 public:
  DeletionWatch(EventLoop& loop, Callback on_deletion);

  /// `path` may be a link to a directory elsewhere.
  void watch_parent_of(const std::string& path);

  /// Goes over to polling, for a supervisor that is about to exit. The kernel takes some 10 ms to forget a watch, and
  /// closing would wait for that.
  void wind_down();

 private:
  void drain();

  Callback on_deletion_;
  Fd inotify_;
  int newest_watch_ = 0;
  bool polls_ = false;
  Watch watch_;
  Timer timer_;
};

}  // namespace senary
