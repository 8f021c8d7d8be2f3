#include "senary/sys/event_loop.hpp"

#include <sys/epoll.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>

#include "senary/sys/child.hpp"

namespace senary {
namespace {

/// The most events, deaths and timers that one turn handles, so that no kind starves another.
constexpr int batch = 64;

}  // namespace

Result<> EventLoop::open(std::initializer_list<int> signals, std::function<void(const ReceivedSignal&)> on_signal) {
  on_signal_ = std::move(on_signal);
  signals_ = TRY(SignalQueue::open(signals));
  epoll_.reset(epoll_create1(EPOLL_CLOEXEC));
  epoll_event event{EPOLLIN, {nullptr}};
  if (!epoll_ || epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, signals_.fd(), &event) != 0) return os_error("set up epoll");
  return {};
}

void EventLoop::turn(Instant deadline) {
  if (!timers_.empty()) deadline = std::min(deadline, timers_.begin()->first);
  std::array<epoll_event, batch> events;
  const int count = epoll_wait(epoll_.get(), events.data(), batch, may_have_zombies_ ? 0 : poll_timeout(deadline));
  const std::span ready(events.data(), static_cast<size_t>(std::max(count, 0)));

  // SIGCHLDs merge, so all children are searched after one. The kernel takes longer over that the more there are,
  // which is why the child that a signal names is handled first and the search waits for the next turn.
  for (int left = batch; may_have_zombies_ && left > 0; --left) may_have_zombies_ = reap(any_child);
  if (std::any_of(ready.begin(), ready.end(), [](const epoll_event& one) { return one.data.ptr == nullptr; })) {
    receive_signals();
  }
  for (const epoll_event& event : ready) {
    auto* watch = static_cast<Watch*>(event.data.ptr);
    if (watch != nullptr && watch->active()) watch->callback_();
  }
  fire_timers();
}

void EventLoop::receive_signals() {
  for (int left = batch; left > 0; --left) {
    const auto signal = signals_.next();
    if (!signal) return;
    if (signal->number == SIGCHLD) {
      if (signal->sender > 0) reap(signal->sender);
      may_have_zombies_ = true;
    }
    on_signal_(*signal);
  }
}

bool EventLoop::reap(pid_t which) {
  const auto exit = peek_exit(which);
  if (!exit) return false;
  if (auto expected = children_.extract(exit->pid)) expected.mapped()(exit->wait_status);
  waitpid(exit->pid, nullptr, WNOHANG);
  return true;
}

void EventLoop::fire_timers() {
  const Instant due = now();
  for (int left = batch; left > 0 && !timers_.empty() && timers_.begin()->first <= due; --left) {
    Timer* timer = timers_.begin()->second;
    timer->set(never);
    timer->callback_();
  }
}

Timer::Timer(EventLoop& loop, Callback callback)
    : loop_(loop), callback_(std::move(callback)), spare_(loop.timers_.extract(loop.timers_.emplace(never, this))) {}

void Timer::set(Instant deadline) {
  if (deadline == this->deadline()) return;
  if (spare_.empty()) spare_ = loop_.timers_.extract(queued_);
  if (deadline == never) return;
  spare_.key() = deadline;
  queued_ = loop_.timers_.insert(std::exchange(spare_, {}));
}

Result<> Watch::start(FdView fd, For direction) {
  stop();
  epoll_event event{direction == For::reading ? uint32_t{EPOLLIN} : uint32_t{EPOLLHUP}, {this}};
  if (epoll_ctl(loop_.epoll_.get(), EPOLL_CTL_ADD, fd, &event) != 0) return os_error("watch a descriptor");
  fd_ = fd;
  return {};
}

void Watch::stop() {
  // Closing is not enough: a child that has yet to exec keeps the registration alive.
  if (active()) epoll_ctl(loop_.epoll_.get(), EPOLL_CTL_DEL, std::exchange(fd_, -1), nullptr);
}

}  // namespace senary
