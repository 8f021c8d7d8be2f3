#pragma once

#include "senary/sys/event_loop.hpp"

namespace senary {

/// Calls back shortly after a directory has been removed from a watched one. Without inotify it never does.
/// The parent is watched because a directory that is held open gets no event of its own.
class DeletionWatch {
 public:
  DeletionWatch(EventLoop& loop, Callback on_deletion);

  /// `path` may be a link to a directory elsewhere.
  void watch_parent_of(const std::string& path);

 private:
  void drain();

  Fd inotify_;
  Watch watch_;
  Timer timer_;
};

}  // namespace senary
