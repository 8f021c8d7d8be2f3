#include "senary/supervisor/deletion_watch.hpp"

#include <sys/inotify.h>

#include <array>

namespace senary {
namespace {

/// Many deletions in a row are looked into once.
constexpr Millis settling_time = 50ms;

}  // namespace

DeletionWatch::DeletionWatch(EventLoop& loop, Callback on_deletion)
    : watch_(loop, [this] { drain(); }), timer_(loop, std::move(on_deletion)) {}

void DeletionWatch::watch_parent_of(const std::string& path) {
  if (!inotify_) {
    inotify_.reset(inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
    if (inotify_ && !watch_.start(inotify_)) inotify_.reset();
  }
  if (inotify_) inotify_add_watch(inotify_.get(), (path + "/..").c_str(), IN_DELETE | IN_ONLYDIR);
}

void DeletionWatch::drain() {
  std::array<char, 4096> events;
  if (read_some(inotify_, events) > 0) timer_.set(std::min(timer_.deadline(), now() + settling_time));
}

}  // namespace senary
