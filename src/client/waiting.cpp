#include "senary/client/waiting.hpp"

#include <poll.h>

#include <algorithm>

namespace senary {
namespace {

constexpr Millis poll_interval = 10ms;

bool is_restart(Goal goal) { return goal == Goal::restarted || goal == Goal::restarted_ready; }

bool wants_up(Goal goal) { return goal == Goal::up || goal == Goal::ready || is_restart(goal); }

bool is_about_supervision(Goal goal) { return goal == Goal::supervised || goal == Goal::released; }

/// `wait_until`, which also tells which waiter was the last to be updated.
bool follow(std::span<Waiter> waiters, Quorum quorum, Instant deadline, const Waiter*& last) {
  std::vector<Waiter*> pending;
  for (auto& waiter : waiters) pending.push_back(&waiter);
  std::vector<pollfd> watched;
  for (bool expired = false;; expired = now() >= deadline) {
    std::erase_if(pending, [](const Waiter* waiter) { return waiter->progress() != Progress::pending; });
    if (pending.empty() || (quorum == Quorum::any && pending.size() < waiters.size())) return true;
    if (expired) return false;
    Instant wake = deadline;
    watched.clear();
    for (const Waiter* waiter : pending) {
      watched.push_back({waiter->fd(), POLLIN, 0});
      wake = std::min(wake, waiter->next_poll());
    }
    poll(watched.data(), watched.size(), poll_timeout(wake));
    for (size_t index = 0; index < pending.size(); ++index) {
      if (watched[index].revents == 0 && watched[index].fd >= 0) continue;
      pending[index]->update();
      last = pending[index];
    }
  }
}

}  // namespace

Waiter::Waiter(const ServiceDir& service, Goal goal, Listener listener)
    : service_(&service), goal_(goal), listener_(std::move(listener)) {}

Result<Waiter> Waiter::start(const ServiceDir& service, Goal goal) {
  auto listener = service.listen();
  const bool can_poll =
      is_transient(listener.error().code) || listener.failed_with(ENOENT) || is_about_supervision(goal);
  if (!listener && !can_poll) return listener.error();
  Waiter waiter(service, goal, std::move(listener).ignoring_error());
  TRY(waiter.observe());
  return waiter;
}

Result<> Waiter::observe() {
  if (is_about_supervision(goal_)) {
    const bool supervised = TRY(service_->supervised());
    // Stock s6 takes the lock before it opens its FIFO and writes a status.
    const bool reached =
        goal_ == Goal::released ? !supervised : supervised && exists(service_->fd(), "supervise/status");
    if (reached) progress_ = Progress::reached;
    return {};
  }
  const Status status = TRY(service_->status());
  // Without events, a new pid is all that shows a quick restart.
  if (first_pid_ != 0 && status.pid != first_pid_ && is_restart(goal_)) judge(false, false);
  first_pid_ = status.pid;
  judge(status.up(), status.ready);
  return {};
}

void Waiter::judge(bool up, bool ready) {
  if (is_restart(goal_) && !up) goal_ = goal_ == Goal::restarted ? Goal::up : Goal::ready;
  const bool reached = (goal_ == Goal::up && up) || (goal_ == Goal::ready && up && ready) ||
                       (goal_ == Goal::down && !up) || (goal_ == Goal::finished && !up && ready);
  progress_ = reached ? Progress::reached : Progress::pending;
}

void Waiter::apply(char letter) {
  switch (letter) {
    case event::up: return judge(true, false);
    case event::ready: return judge(true, true);
    case event::died: return judge(false, false);
    case event::finished: return judge(false, true);
    case event::supervised:
      if (goal_ == Goal::supervised) progress_ = Progress::reached;
      return;
    case event::failed_for_good:
      if (wants_up(goal_) && progress_ == Progress::pending) progress_ = Progress::failed;
      return;
    case event::released:
      if (goal_ == Goal::supervised || progress_ != Progress::pending) return;
      progress_ = goal_ == Goal::released ? Progress::reached : Progress::failed;
      return;
    default: return;
  }
}

Instant Waiter::next_poll() const { return progress_ == Progress::pending && fd() < 0 ? now() + poll_interval : never; }

void Waiter::update() {
  if (progress_ != Progress::pending) return;
  if (fd() >= 0) {
    for (const char letter : listener_.take()) {
      if (progress_ == Progress::pending) {
        apply(letter);
      } else {
        later_events_ += letter;
      }
    }
    return;
  }
  best_effort(observe());
  if (progress_ == Progress::pending && !is_about_supervision(goal_) && !service_->supervised().value_or(true)) {
    progress_ = Progress::failed;
  }
}

void Waiter::recheck() {
  if (progress_ != Progress::reached || is_about_supervision(goal_)) return;
  if (fd() < 0) return best_effort(observe());
  for (const char letter : std::exchange(later_events_, {}) + listener_.take()) {
    if (progress_ != Progress::failed) apply(letter);
  }
}

Progress Waiter::wait(Instant deadline) {
  wait_until({this, 1}, Quorum::all, deadline);
  return progress_;
}

bool wait_until(std::span<Waiter> waiters, Quorum quorum, Instant deadline) {
  const Waiter* last = nullptr;
  return follow(waiters, quorum, deadline, last);
}

bool wait_until_all_at_once(std::span<Waiter> waiters, Instant deadline) {
  for (const Waiter* last = nullptr; follow(waiters, Quorum::all, deadline, last); last = nullptr) {
    if (last == nullptr) return true;
    // The last one may have been at its goal for only a moment, which counts if the others have stayed at theirs.
    for (auto& waiter : waiters) {
      if (&waiter != last) waiter.recheck();
    }
  }
  return false;
}

Result<Progress> await(const ServiceDir& service, Goal goal, Instant deadline) {
  return TRY(Waiter::start(service, goal)).wait(deadline);
}

Result<Progress> command_and_await(const ServiceDir& service, std::string_view letters, Goal goal, Instant deadline) {
  Waiter waiter = TRY(Waiter::start(service, goal));
  TRY(service.send(letters));
  return waiter.wait(deadline);
}

}  // namespace senary
