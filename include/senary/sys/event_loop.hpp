#pragma once

#include <functional>
#include <map>

#include "senary/sys/signals.hpp"

namespace senary {

using Callback = std::function<void()>;
class Timer;

/// One epoll set, one queue of timers, signals and children. It sleeps until one of them needs attention.
class EventLoop {
 public:
  /// Is told a child's wait status while the child is still a zombie, so its pid and group are safe to signal.
  using DeathHandler = std::function<void(int wait_status)>;

  EventLoop() = default;
  EventLoop(const EventLoop&) = delete;
  EventLoop& operator=(const EventLoop&) = delete;

  /// `signals` must include SIGCHLD, and `on_signal` gets them all. Children that nobody expects are reaped.
  Result<> open(std::initializer_list<int> signals, std::function<void(const ReceivedSignal&)> on_signal);

  /// Waits until something happens or `deadline` passes, and handles a bounded amount: deaths first, timers last.
  /// During a turn a Watch may be stopped, but not destroyed.
  void turn(Instant deadline = never);

  void expect(pid_t child, DeathHandler handler) { children_.insert_or_assign(child, std::move(handler)); }
  void forget(pid_t child) { children_.erase(child); }

 private:
  friend class Timer;
  friend class Watch;
  using Timers = std::multimap<Instant, Timer*>;

  void receive_signals();
  bool reap(pid_t which);
  void fire_timers();

  Fd epoll_;
  SignalQueue signals_;
  std::function<void(const ReceivedSignal&)> on_signal_;
  Timers timers_;
  std::map<pid_t, DeathHandler> children_;
  bool may_have_zombies_ = true;
};

/// Calls back once, at a deadline. Setting it allocates nothing.
class Timer {
 public:
  Timer(EventLoop& loop, Callback callback);
  Timer(const Timer&) = delete;
  Timer& operator=(const Timer&) = delete;
  ~Timer() { set(never); }

  /// Replaces the deadline; `never` cancels it.
  void set(Instant deadline);
  Instant deadline() const { return spare_.empty() ? queued_->first : never; }

 private:
  friend class EventLoop;
  EventLoop& loop_;
  Callback callback_;
  EventLoop::Timers::node_type spare_;
  EventLoop::Timers::iterator queued_;
};

/// Calls back while a descriptor is ready. Stop it before closing the descriptor.
class Watch {
 public:
  enum class For { reading, hangup };

  Watch(EventLoop& loop, Callback callback) : loop_(loop), callback_(std::move(callback)) {}
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;
  ~Watch() { stop(); }

  Result<> start(FdView fd, For direction = For::reading);
  void stop();
  bool active() const { return fd_ >= 0; }

 private:
  friend class EventLoop;
  EventLoop& loop_;
  Callback callback_;
  int fd_ = -1;
};

}  // namespace senary
