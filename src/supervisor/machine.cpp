#include "senary/supervisor/machine.hpp"

#include <sys/wait.h>

#include <algorithm>

#include "senary/protocol/control.hpp"
#include "senary/sys/exec.hpp"
#include "senary/sys/signals.hpp"

namespace senary::machine {
namespace {

using On = Event::Kind;
using Do = Effect::Kind;
using Flag = Settings::Flag;
using Time = Settings::Time;

constexpr Millis restart_delay = 1s;
constexpr Millis delay_after_broken_spawn = 60s;
constexpr Millis kill_repeat = 5s;
constexpr Millis quick_finish_retry = 20ms;
constexpr Millis finish_patience_when_stopping = 500ms;
constexpr Millis check_timeout = 5s;
constexpr Millis first_ready_poll = 10ms;
constexpr Millis slowest_ready_poll = 200ms;
constexpr unsigned failed_checks_to_restart = 3;

Millis doubled(Millis least, unsigned times, Millis most) {
  return std::min(least * (int64_t{1} << std::min(times, 30U)), most);
}

class Step {
 public:
  Step(State& state, const Moment& moment, const Settings& settings)
      : state_(state),
        status_(state.status),
        history_(state.history),
        now_(moment.monotonic),
        wall_(moment.wall),
        settings_(settings) {}

  Effects take(const Event& event) {
    if (event.kind == On::supervised) {
      begin(event.value != 0);
    } else if (event.kind == On::leftovers_gone) {
      state_.leftovers = false;
      if (state_.hold == Hold::leftovers) start();
    } else if (event.kind == On::abandon && state_.phase != Phase::released) {
      cancel_checks();
      release();
    } else if (state_.phase == Phase::down) {
      while_down(event);
    } else if (state_.phase == Phase::up) {
      while_up(event);
    } else if (state_.phase == Phase::finishing) {
      while_finishing(event);
    }
    return effects_;
  }

  Effects take_over(const Status& status, const History& history) {
    state_ = {};
    state_.phase = Phase::up;
    status_ = status;
    history_ = history;
    state_.started_at = now_ - std::clamp<Duration>(wall_ - status.changed_at, 0ms, stable_uptime);
    if (status.ready) state_.ready_at = state_.started_at;
    begin_checks();
    emit(Do::publish);
    notify(status.ready ? "suU" : "su");
    // The stop's timer went with the old supervisor.
    if (!status.want_up && !history.once) stop();
    return effects_;
  }

 private:
  void while_down(const Event& event) {
    switch (event.kind) {
      case On::command: return command_while_down(static_cast<char>(event.value));
      case On::timeout: return start_when_needed();
      case On::input_arrived: return state_.hold == Hold::input ? start() : void();
      case On::retire: return release();
      case On::run_started: return run_started(event.value);
      case On::run_failed: return run_failed(event.value, event.text);
      case On::run_skipped: return run_skipped(event.text);
      default: return;
    }
  }

  void while_up(const Event& event) {
    switch (event.kind) {
      case On::command: return command_while_up(static_cast<char>(event.value));
      case On::timeout: return state_.deadline <= now_ ? kill_run() : check_due();
      case On::retire: state_.leaving = true; return stop();
      case On::ready: return become_ready();
      case On::run_died: return run_died(event.value);
      case On::check_over: return check_over(event.value == 0);
      case On::input_closed: state_.ending = Ending::requested; return;
      case On::interrupt: return end_run(Ending::requested, kill_repeat);
      default: return;
    }
  }

  void while_finishing(const Event& event) {
    switch (event.kind) {
      case On::command: return change_wish(static_cast<char>(event.value));
      case On::timeout: return state_.deadline <= now_ ? finish_due() : void();
      case On::finish_delayed: return finish_delayed();
      case On::retire: state_.leaving = true; return;
      case On::finish_started: return finish_started(event.value);
      case On::finish_over: return finish_over(event.value);
      default: return;
    }
  }

  // Commands.

  /// What the state letters do in every phase.
  void change_wish(char letter) {
    if (letter == 'x') state_.leaving = true;
    if (letter == 'D' || letter == 'Q') emit(Do::create_down);
    if (letter == 'U') emit(Do::remove_down);
    if (std::string_view("uUodDOQ").find(letter) == std::string_view::npos) return;
    status_.want_up = letter == 'u' || letter == 'U';
    if (state_.phase == Phase::down || !status_.want_up) {
      history_.crashes = 0;
      history_.gave_up.clear();
    }
    publish();
  }

  void command_while_down(char letter) {
    change_wish(letter);
    if (letter == 'x') return release();
    if (letter == 'u' || letter == 'U' || letter == 'o') {
      state_.restarting = false;
      return start();
    }
    if (std::string_view("dDOQ").find(letter) != std::string_view::npos) schedule_start(never);
  }

  void command_while_up(char letter) {
    change_wish(letter);
    switch (letter) {
      case 'd':
      case 'D': return stop();
      case 'r': state_.ending = Ending::requested; return signal(settings_.down_signal());
      case 'l': return signal(settings_.reload_signal());
      case 'p': signal(SIGSTOP); return set_paused(true);
      case 'c': signal(SIGCONT); return set_paused(false);
      case 'P': signal_group(SIGSTOP); return set_paused(true);
      case 'C': signal_group(SIGCONT); return set_paused(false);
      case 'K': signal_group(SIGKILL); break;
      default:
        if (const auto number = signal_of_letter(letter)) signal(*number);
    }
    const bool deadly = std::string_view("ktiqbK").find(letter) != std::string_view::npos;
    if (deadly && state_.ending == Ending::unasked) state_.ending = Ending::signalled;
  }

  // Starting.

  void begin(bool want_up) {
    state_ = {};
    state_.phase = Phase::down;
    status_.want_up = want_up;
    status_.changed_at = status_.ready_at = wall_;
    status_.paused = true;
    emit(Do::publish);
    notify("s");
    if (want_up) state_.deadline = now_;
  }

  void schedule_start(Instant when) {
    state_.deadline = when;
    state_.hold = Hold::nothing;
    history_.restart_at = when == never || when <= now_ ? WallTime() : wall_ + (when - now_);
  }

  void start_when_needed() {
    if (state_.deadline > now_) return;
    if (!settings_.has(Flag::on_demand)) return start();
    schedule_start(never);
    state_.hold = Hold::input;
    emit(Do::await_input);
  }

  void start() {
    schedule_start(never);
    if (state_.leftovers) {
      state_.hold = Hold::leftovers;
    } else {
      emit(Do::spawn_run);
    }
  }

  void run_started(pid_t pid) {
    state_.phase = Phase::up;
    state_.ending = Ending::unasked;
    state_.started_at = now_;
    state_.ready_at = never;
    schedule_start(never);
    status_.pid = pid;
    status_.ready = status_.paused = false;
    status_.changed_at = wall_;
    if (std::exchange(state_.restarting, false)) ++history_.restarts;
    if (history_.cannot_start || history_.skipped || history_.crashes == 0) history_.problem.clear();
    history_.cannot_start = history_.skipped = false;
    begin_checks();
    publish();
    notify("u");
  }

  void begin_checks() {
    if (!status_.ready && settings_.has(Flag::ready_check)) {
      state_.checks = {.kind = Checks::Kind::ready, .deadline = now_ + first_ready_poll};
    } else if (settings_.has(Flag::health_check) && (status_.ready || !settings_.has(Flag::notifies))) {
      schedule_health_check(0);
    }
  }

  void run_failed(int error, std::string_view message) {
    history_.problem = message;
    history_.cannot_start = !is_transient(error);
    history_.skipped = false;
    // Not `publish`: the service still counts as not started yet.
    emit(Do::publish);
    if (!status_.want_up) return;
    if (!history_.cannot_start) return schedule_start(now_ + restart_delay);
    const bool limited = settings_.restart_limit().has_value();
    if (const auto next = count_crash(limited ? restart_delay : delay_after_broken_spawn)) {
      schedule_start(*next);
    } else {
      publish();
      notify("OD");
    }
    if ((!limited || !status_.want_up) && settings_.has(Flag::critical))
      emit(Do::stop_container, exec_failure_code(error));
  }

  void run_skipped(std::string_view why) {
    history_.skipped = true;
    history_.problem = why;
    status_.want_up = false;
    publish();
    notify("OD");
  }

  // Readiness and health.

  void become_ready() {
    if (status_.ready) return;
    status_.ready = true;
    status_.ready_at = wall_;
    state_.ready_at = now_;
    publish();
    notify("U");
    cancel_checks();
    if (state_.deadline == never && settings_.has(Flag::health_check)) schedule_health_check(0);
  }

  void schedule_health_check(unsigned failures) {
    state_.checks = {Checks::Kind::health, false, failures, now_ + settings_.time(Time::health_interval)};
  }

  void cancel_checks() {
    if (state_.checks.running) emit(Do::kill_check);
    state_.checks = {};
  }

  void check_due() {
    Checks& checks = state_.checks;
    if (checks.deadline > now_) return;
    if (checks.running) {
      emit(Do::kill_check);
      return check_over(false);
    }
    if (checks.kind == Checks::Kind::health && !settings_.has(Flag::health_check)) return cancel_checks();
    if (checks.kind == Checks::Kind::health && status_.paused) return schedule_health_check(checks.failures);
    checks.running = true;
    checks.deadline = now_ + check_timeout;
    emit(Do::spawn_check);
  }

  void check_over(bool passed) {
    Checks& checks = state_.checks;
    if (!std::exchange(checks.running, false)) return;
    if (checks.kind == Checks::Kind::ready) {
      checks.deadline = now_ + doubled(first_ready_poll, ++checks.failures, slowest_ready_poll);
      if (passed) become_ready();
    } else if (passed || checks.failures + 1 < failed_checks_to_restart) {
      schedule_health_check(passed ? 0 : checks.failures + 1);
    } else {
      history_.problem = "health-check failed three times in a row";
      effects_.add({.kind = Do::warn, .text = "health-check failed three times in a row; restarting the service"});
      end_run(Ending::unhealthy, kill_repeat);
    }
  }

  // Stopping.

  void stop() {
    status_.want_up = false;
    end_run(Ending::requested, 0ms);
  }

  /// `fallback` stands in for an absent timeout-kill.
  void end_run(Ending ending, Millis fallback) {
    state_.ending = ending;
    cancel_checks();
    signal(settings_.down_signal());
    signal(SIGCONT);
    set_paused(false);
    const Millis timeout = settings_.time(Time::timeout_kill);
    state_.deadline = std::min(state_.deadline, deadline_after(timeout != 0ms ? timeout : fallback, now_));
  }

  void kill_run() {
    settings_.has(Flag::timeout_killpg) ? signal_group(SIGKILL) : signal(SIGKILL);
    state_.deadline = now_ + kill_repeat;
  }

  void run_died(int wait_status) {
    const pid_t group = status_.pid;
    cancel_checks();
    if (settings_.has(Flag::kill_leftovers)) {
      state_.leftovers = true;
      signal_group(SIGKILL);
      effects_.add({.kind = Do::watch_leftovers, .pid = group});
    }
    state_.phase = Phase::finishing;
    state_.dead_group = group;
    state_.died_at = now_;
    state_.deadline = never;
    if (!status_.want_up && state_.ending == Ending::signalled) state_.ending = Ending::requested;
    if (state_.ending != Ending::unhealthy) history_.problem.clear();
    status_.pid = 0;
    status_.wait_status = wait_status;
    status_.paused = status_.ready = false;
    status_.changed_at = wall_;
    if (now_ - state_.started_at >= stable_uptime) history_.crashes = 0;
    if (state_.ending != Ending::requested) {
      history_.last_uptime = std::chrono::floor<Millis>(std::min<Duration>(now_ - state_.started_at, stable_uptime));
    }
    emit(Do::record_death);
    effects_.add({.kind = Do::spawn_finish, .pid = group});
  }

  void finish_started(pid_t pid) {
    status_.pid = pid;
    status_.finishing = true;
    state_.deadline = deadline_after(settings_.time(Time::timeout_finish), now_);
    publish();
    notify("d");
  }

  /// Leaving `finish` out could lose its verdict of 125, so it gets a few more tries.
  void finish_delayed() {
    const Duration waited = now_ - state_.died_at;
    const bool stopping = state_.leaving || !status_.want_up;
    if (waited >= (stopping ? finish_patience_when_stopping : kill_repeat)) return finish_over(0);
    // Soon at first: the first try comes before `run` is reaped, whose pid may be the one that is missing.
    state_.deadline = now_ + std::clamp<Duration>(waited, quick_finish_retry, restart_delay);
    publish();
  }

  void finish_due() {
    if (!status_.finishing) {
      state_.deadline = never;
      return effects_.add({.kind = Do::spawn_finish, .pid = state_.dead_group});
    }
    effects_.add({.kind = Do::warn, .text = "finish has run for longer than timeout-finish; sending it SIGKILL"});
    signal(SIGKILL);
    state_.deadline = now_ + kill_repeat;
  }

  void finish_over(int wait_status) {
    const bool ran = std::exchange(status_.finishing, false);
    const bool expected = state_.ending == Ending::requested || !status_.want_up || state_.leaving;
    bool for_good = WIFEXITED(wait_status) && WEXITSTATUS(wait_status) == permanent_failure_code;
    state_.phase = Phase::down;
    status_.pid = 0;
    status_.ready = true;
    status_.ready_at = wall_;

    std::optional<Instant> next;
    if (for_good) {
      status_.want_up = false;
      if (state_.ending != Ending::requested) history_.gave_up = "finish exited 125";
    } else if (!expected) {
      next = count_crash(usual_delay());
      for_good = !next;
    } else if (status_.want_up && !state_.leaving) {
      const auto backoff = settings_.backoff();
      next = now_ + (settings_.has(Flag::on_demand) ? 0ms
                     : backoff                      ? std::min<Duration>(backoff->least, usual_delay())
                                                    : usual_delay());
      state_.restarting = !settings_.has(Flag::on_demand);
    }
    schedule_start(next.value_or(never));
    publish();
    notify(std::string_view(for_good ? "dOD" : "dD").substr(ran ? 1 : 0));

    if (!expected && settings_.has(Flag::critical) &&
        (settings_.restart_limit() ? for_good : state_.ending == Ending::unasked)) {
      emit(Do::stop_container, shell_exit_code(status_.wait_status));
    }
    if (state_.leaving) release();
  }

  /// One second, less the time since the service was ready.
  Duration usual_delay() const {
    return state_.ready_at == never ? restart_delay : std::max<Duration>(state_.ready_at + restart_delay - now_, 0ms);
  }

  /// Returns when to start again, or gives up.
  std::optional<Instant> count_crash(Duration delay) {
    const unsigned earlier = history_.crashes++;
    if (const auto limit = settings_.restart_limit(); limit && earlier >= *limit) {
      status_.want_up = false;
      history_.gave_up = text("restart-limit of {} reached", *limit);
      effects_.add({.kind = Do::warn, .text = "restart-limit is reached; the service stays down"});
      return std::nullopt;
    }
    state_.restarting = true;
    const auto backoff = settings_.backoff();
    return now_ + (backoff ? doubled(backoff->least, earlier, backoff->most) : delay);
  }

  void release() {
    schedule_start(never);
    state_.phase = Phase::released;
    emit(Do::release);
  }

  // Effects.

  void emit(Do kind, int value = 0) { effects_.add({kind, value}); }
  void notify(std::string_view letters) { effects_.add({.kind = Do::notify, .text = letters}); }
  void signal(int number) { effects_.add({Do::signal, number, status_.pid}); }
  void signal_group(int number) { effects_.add({Do::signal_group, number, status_.pid}); }

  void set_paused(bool paused) {
    status_.paused = paused;
    publish();
  }

  void publish() {
    // As in s6, "not started yet" lasts only until the status is next written.
    if (state_.phase == Phase::down) status_.paused = false;
    history_.once = state_.phase == Phase::up && !status_.want_up && state_.ending != Ending::requested;
    emit(Do::publish);
  }

  State& state_;
  Status& status_;
  History& history_;
  const Instant now_;
  const WallTime wall_;
  const Settings& settings_;
  Effects effects_;
};

}  // namespace

Effects step(State& state, const Event& event, const Moment& moment, const Settings& settings) {
  return Step(state, moment, settings).take(event);
}

Effects take_over(State& state, const Status& status, const History& history, const Moment& moment,
                  const Settings& settings) {
  return Step(state, moment, settings).take_over(status, history);
}

}  // namespace senary::machine
