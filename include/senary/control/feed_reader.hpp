#pragma once

#include "senary/protocol/event_feed.hpp"
#include "senary/sys/event_loop.hpp"

namespace senary::control {

/// The sequencer's end of the event feed.
class FeedReader {
  using Subscribers = std::multimap<FileId, std::function<void(std::string_view events)>>;

 public:
  using Subscription = Subscribers::iterator;

  FeedReader(EventLoop& loop, Fd pipe) : pipe_(std::move(pipe)), watch_(loop, [this] { pump(); }) {}

  /// Fails if there is no pipe.
  Result<> start() { return watch_.start(pipe_); }
  void close();

  /// `on_events` must not subscribe or unsubscribe.
  Subscription subscribe(FileId service, Subscribers::mapped_type on_events) {
    return subscribers_.emplace(service, std::move(on_events));
  }
  void unsubscribe(Subscription subscription) { subscribers_.erase(subscription); }
  /// Hands out all that has arrived, without waiting.
  void pump();

 private:
  Fd pipe_;
  Watch watch_;
  Subscribers subscribers_;
};

}  // namespace senary::control
