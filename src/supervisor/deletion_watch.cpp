#include "senary/supervisor/deletion_watch.hpp"

#include <sys/inotify.h>

#include <array>

namespace senary {
namespace {

/// Many deletions in a row are looked into once.
constexpr Millis settling_time = 50ms;
constexpr Millis poll_interval = 250ms;

}  // namespace

DeletionWatch::DeletionWatch(EventLoop& loop, Callback on_deletion)
    : on_deletion_(std::move(on_deletion)), watch_(loop, [this] { drain(); }), timer_(loop, [this] {
        if (polls_) timer_.set(now() + poll_interval);
        on_deletion_();
      }) {}

void DeletionWatch::watch_parent_of(const std::string& path) {
  if (!inotify_) {
    inotify_.reset(inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
    if (inotify_ && !watch_.start(inotify_)) inotify_.reset();
  }
  if (!inotify_) return;
  newest_watch_ = std::max(
      newest_watch_, inotify_add_watch(inotify_.get(), (path + "/..").c_str(), IN_DELETE | IN_ATTRIB | IN_ONLYDIR));
}

void DeletionWatch::wind_down() {
  if (!inotify_ || std::exchange(polls_, true)) return;
  watch_.stop();
  // Watches are numbered from 1.
  for (int number = 1; number <= newest_watch_; ++number) inotify_rm_watch(inotify_.get(), number);
  timer_.set(std::min(timer_.deadline(), now() + poll_interval));
}

void DeletionWatch::drain() {
  std::array<char, 4096> events;
  if (read_some(inotify_, events) > 0) timer_.set(std::min(timer_.deadline(), now() + settling_time));
}

}  // namespace senary
