#include "senary/sys/alarm.hpp"

#include <algorithm>
#include <cerrno>
#include <ctime>

namespace senary {
namespace {

/// Not SIGALRM, which the scanner and the logger take as a command.
constexpr int alarm_signal = SIGVTALRM;

}  // namespace

Alarm::Alarm(Instant deadline) : armed_(deadline != never) {
  sigevent delivery{};
  delivery.sigev_notify = SIGEV_SIGNAL;
  delivery.sigev_signo = alarm_signal;
  armed_ = armed_ && timer_create(CLOCK_MONOTONIC, &delivery, &timer_) == 0;
  if (!armed_) return;
  struct sigaction interrupt {};
  interrupt.sa_handler = [](int) {};
  sigaction(alarm_signal, &interrupt, &old_action_);
  sigset_t alarm;
  sigemptyset(&alarm);
  sigaddset(&alarm, alarm_signal);
  sigprocmask(SIG_UNBLOCK, &alarm, &old_mask_);
  // It repeats, in case the first signal comes before the call has begun.
  const long wait = std::max(poll_timeout(deadline), 1);
  const itimerspec schedule{{0, 10'000'000}, {wait / 1000, wait % 1000 * 1'000'000}};
  timer_settime(timer_, 0, &schedule, nullptr);
}

Alarm::~Alarm() {
  if (!armed_) return;
  const int saved = errno;
  timer_delete(timer_);
  sigaction(alarm_signal, &old_action_, nullptr);
  sigprocmask(SIG_SETMASK, &old_mask_, nullptr);
  errno = saved;
}

}  // namespace senary
