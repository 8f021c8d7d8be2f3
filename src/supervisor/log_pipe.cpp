#include "senary/supervisor/log_pipe.hpp"

#include <poll.h>

#include "senary/supervisor/descriptor_budget.hpp"

namespace senary {
namespace {

using On = machine::Event::Kind;

constexpr Millis tick_interval = 50ms;
/// How long a logger that has seen the end of its input may take to exit by itself.
constexpr Millis grace_after_end = 2s;
constexpr Millis prompt_limit = 2s;

size_t unread(const Fd& pipe) { return pipe ? unread_bytes(pipe) : 0; }

}  // namespace

LogPipe::LogPipe(EventLoop& loop, Service& logger)
    : logger_(logger), watch_(loop, [this] { announce_input(); }), timer_(loop, [this] { tick(); }) {}

Result<> LogPipe::ensure_open() {
  if (!open_.read) {
    open_ = TRY(descriptor_budget::lasting_pipe());

    best_effort(set_mode(open_.write, shared_pipe_mode, "a log pipe"));
  }
  room_.hold(false);
  if (awaited_ && !watch_.active()) TRY(watch_.start(open_.read));
  return {};
}

void LogPipe::adopt(Pipe pipe) {
  if (open_.read) return;
  open_ = std::move(pipe);
  best_effort(ensure_open());
}

Result<int> LogPipe::writer() {
  TRY(ensure_open());
  return open_.write.get();
}

Result<int> LogPipe::reader() {
  if (unread(closed_) > 0) return closed_.get();
  closed_.reset();
  TRY(ensure_open());
  return open_.read.get();
}

bool LogPipe::has_unread() const { return unread(closed_) + unread(open_.read) > 0; }

void LogPipe::await_input() {
  awaited_ = true;
  if (has_unread() || (open_.read && !ensure_open())) timer_.set(now());
}

void LogPipe::start_logger_if_due() {
  if (!has_unread()) return;
  if (awaited_) announce_input();
  logger_.settle_spawn();
}

void LogPipe::announce_input() {
  awaited_ = false;
  watch_.stop();
  logger_.handle({On::input_arrived});
}

void LogPipe::logger_changed() {
  if (awaited_ && logger_.state().hold != machine::Hold::input) {
    awaited_ = false;
    watch_.stop();
  }
  if (draining_ != 0 && (!logger_.up() || logger_.state().status.pid != draining_)) {
    draining_ = 0;
    give_up_at_ = never;
    timer_.set(never);
  }
}

void LogPipe::wind_down(Urgency urgency) {
  if (logger_.down() && !has_unread()) {
    watch_.stop();
    open_ = {};
    room_.hold(true);
    closed_.reset();
  }
  if (!logger_.up()) return;
  if (urgency == Urgency::prompt) give_up_at_ = std::min(give_up_at_, now() + prompt_limit);
  if (draining_ != 0) return;
  if (!closed_) {
    watch_.stop();
    closed_ = std::move(open_.read);
    open_.write.reset();
    room_.hold(true);
  }
  draining_ = logger_.state().status.pid;
  last_busy_ = now();
  timer_.set(now() + tick_interval);
  logger_.handle({On::input_closed});
}

void LogPipe::tick() {
  if (awaited_) return announce_input();
  if (draining_ == 0) return;
  // One tick's grace after the last byte was taken, so that it gets written too.
  if (unread(closed_) > 0) last_busy_ = now() + tick_interval;
  // If something that the service left behind holds the pipe, the logger will never see its end.
  const bool sees_end = closed_ && (wait_for(closed_, POLLIN, now()) & POLLHUP) != 0;
  const Millis grace = sees_end && give_up_at_ == never ? grace_after_end : tick_interval;
  if (now() >= last_busy_ + grace || now() >= give_up_at_) {
    logger_.handle({On::interrupt});
  } else {
    timer_.set(now() + tick_interval);
  }
}

}  // namespace senary
