#include "senary/supervisor/machine.hpp"

#include <algorithm>

#include "senary/protocol/control.hpp"
#include "senary/sys/exec.hpp"
#include "senary/sys/signals.hpp"

namespace senary::machine {
namespace {

using On = Event::Kind;
using Do = Effect::Kind;

constexpr Millis kill_repeat = 5s;
constexpr Millis quick_finish_retry = 20ms;
constexpr Millis finish_patience_when_stopping = 500ms;
constexpr Millis check_timeout = 5s;
constexpr Millis first_ready_poll = 10ms;
constexpr Millis slowest_ready_poll = 200ms;
constexpr Millis slowest_first_health_poll = 1s;
constexpr Millis shortest_work = 900ms;
constexpr unsigned failed_checks_to_restart = 3;

/// The handling of one event.
class Reaction {
 public:
  Reaction(State& state, const Moment& moment, const Settings& settings)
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
      leftovers_gone();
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
    state_.well_at = state_.started_at;
    if (status.ready) state_.ready_at = state_.started_at;
    history_.restart_pending = false;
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
      case On::input_arrived:
        if (state_.hold == Hold::input) start();
        return;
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
      case On::timeout: return timeout_while_up();
      case On::retire: state_.leaving = true; return stop();
      case On::ready: return become_ready();
      case On::run_died: return run_died(event.value);
      case On::check_over: return check_over(event.value == 0);
      case On::check_failed: return check_failed(event.text);
      case On::input_closed: return set_cause(Cause::stop, never);
      case On::interrupt: return end_run(Cause::stop, settings_.has("flag-stop-group") ? 0ms : kill_repeat);
      default: return;
    }
  }

  void timeout_while_up() {
    if (state_.deadline <= now_) return kill_run();
    if (state_.grace_ends_at <= now_) return end_grace();
    check_due();
  }

  void while_finishing(const Event& event) {
    switch (event.kind) {
      case On::command: return command_while_finishing(static_cast<char>(event.value));
      case On::timeout: return finish_due();
      case On::leftovers_remain: return history_.awaits_group && state_.is_death_untold ? tell_of_death() : void();
      case On::finish_delayed: return finish_delayed();
      case On::retire: state_.leaving = true; return;
      case On::finish_started: return finish_started(event.value);
      case On::finish_over: return finish_over(event.value);
      default: return;
    }
  }

  // Commands.

  /// These do nothing to a service that is not up, which under s6 starts within a second anyway. A backoff may be long.
  static bool is_restart_letter(char letter) { return letter == 't' || letter == 'r'; }

  /// What the state letters do in every phase.
  void change_wish(char letter) {
    if (letter == 'x') state_.leaving = true;
    if (letter == 'D' || letter == 'Q') emit(Do::create_down);
    if (letter == 'U') emit(Do::remove_down);
    if (std::string_view("uUodDOQ").find(letter) == std::string_view::npos) return;
    status_.want_up = letter == 'u' || letter == 'U';
    if (state_.phase == Phase::down || !status_.want_up) {
      history_.crashes = history_.failed_checks = 0;
      history_.gave_up.clear();
    }
    publish();
  }

  void command_while_down(char letter) {
    change_wish(letter);
    if (letter == 'x') return release();
    const bool is_backing_off =
        state_.restarting && now_ < state_.deadline && state_.deadline != never && settings_.backoff();
    if (is_backing_off && is_restart_letter(letter)) {
      change_wish('u');
      letter = 'u';
    }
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
      case 'u':
      case 'U': return revoke_stop();
      case 'r': send_down_signal(); break;
      case 'l': signal(signal_in("reload-signal")); break;
      case 'p': signal(SIGSTOP); return set_paused(true);
      case 'c': signal(SIGCONT); return set_paused(false);
      case 'P': signal_group(SIGSTOP); return set_paused(true);
      case 'C': signal_group(SIGCONT); return set_paused(false);
      case 'K': signal_group(SIGKILL); break;
      default:
        if (const auto number = signal_of_letter(letter)) signal(*number);
    }
    const Millis grace = signal_grace(letter, settings_);
    if (grace == 0ms) return;
    if (state_.cause == Cause::none) set_cause(Cause::signal, now_ + grace);
    state_.grace_ends_at = std::max(state_.grace_ends_at, now_ + grace);
  }

  void command_while_finishing(char letter) {
    change_wish(letter);
    if (state_.cause == Cause::none && is_restart_letter(letter) && settings_.backoff()) state_.cause = Cause::signal;
    if (history_.awaits_group && (letter == 'k' || letter == 'K')) kill_leftovers();
  }

  // Who is ending a run.

  void set_cause(Cause cause, Instant until) {
    state_.cause = cause;
    state_.grace_ends_at = until;
  }

  /// The down signal cannot be taken back. Unless SIGKILL is due to follow it, the run may yet survive.
  void revoke_stop() {
    if (state_.cause == Cause::stop && state_.deadline == never && state_.grace_ends_at == never)
      state_.grace_ends_at = now_ + signal_grace('u', settings_);
  }

  void end_grace() {
    const bool was_stopping = state_.cause == Cause::stop;
    set_cause(Cause::none, never);
    if (!was_stopping) return;
    begin_checks();
    publish();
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
    if (!settings_.has("flag-on-demand")) return start();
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
    state_.cause = Cause::none;
    state_.started_at = state_.well_at = now_;
    state_.ready_at = never;
    schedule_start(never);
    status_.pid = pid;
    status_.ready = status_.paused = false;
    status_.changed_at = wall_;
    if (std::exchange(state_.restarting, false)) ++history_.restarts;
    if (history_.cannot_start || history_.skipped || history_.crashes == 0) history_.problem.clear();
    history_.cannot_start = history_.skipped = false;
    history_.awaits_health = settings_.has("health-check") && settings_.has("flag-await-health");
    begin_checks();
    publish();
    notify("u");
  }

  void begin_checks() {
    if (history_.failed_checks > 0 && !settings_.has("health-check")) history_.failed_checks = 0;
    if (!status_.ready && settings_.has("ready-check")) {
      state_.checks = {.kind = Checks::Kind::ready, .deadline = now_ + first_ready_poll};
    } else if (settings_.has("health-check") && (status_.ready || !settings_.number("notification-fd"))) {
      schedule_health_check(0);
    }
  }

  void run_failed(int error, std::string_view message) {
    history_.problem = message;
    history_.cannot_start = !is_transient(error);
    history_.has_ended_well = false;
    history_.skipped = false;
    // This bypasses `publish`, so that the service still counts as not started yet.
    emit(Do::publish);
    if (!status_.want_up) return;
    if (!history_.cannot_start) return schedule_start(now_ + restart_delay);
    const Verdict verdict = judge_failed_spawn(history_.crashes, settings_);
    follow(verdict);
    if (!verdict.delay) {
      publish();
      notify("OD");
    }
    if (verdict.stops_container) emit(Do::stop_container, exec_failure_code(error));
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
    if (state_.cause != Cause::stop && state_.deadline == never && settings_.has("health-check"))
      schedule_health_check(0);
  }

  /// Until the first pass that is awaited, `failures` only spaces out the tries.
  void schedule_health_check(unsigned failures) {
    Millis pause = settings_.duration("health-interval");
    if (history_.awaits_health) pause = std::min({pause, poll_pause(failures++), slowest_first_health_poll});
    state_.checks = {.kind = Checks::Kind::health, .failures = failures, .deadline = now_ + pause};
  }

  static Millis poll_pause(unsigned failures) { return first_ready_poll * (1U << std::min(failures, 8U)); }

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
    if (checks.kind == Checks::Kind::health && !settings_.has("health-check")) {
      cancel_checks();
      stop_awaiting_health();
      return publish_checks(0, "");
    }
    if (checks.kind == Checks::Kind::health && status_.paused) return schedule_health_check(checks.failures);
    checks.running = true;
    const bool is_patient = checks.kind == Checks::Kind::ready && settings_.has("flag-patient-check");
    checks.deadline = is_patient ? never : now_ + check_timeout;
    emit(Do::spawn_check);
  }

  void check_over(bool passed) {
    Checks& checks = state_.checks;
    if (!std::exchange(checks.running, false)) return;
    if (checks.kind == Checks::Kind::ready) {
      publish_checks(history_.failed_checks, "");
      if (passed) return become_ready();
      return schedule_ready_check();
    }
    if (history_.awaits_health && !passed) {
      publish_checks(history_.failed_checks, "");
      return schedule_health_check(checks.failures);
    }
    stop_awaiting_health();
    publish_checks(passed ? 0 : history_.failed_checks + 1, "");
    if (passed) state_.well_at = now_;
    const unsigned failures = passed ? 0 : checks.failures + 1;
    if (failures < failed_checks_to_restart) return schedule_health_check(failures);
    history_.problem = "health-check failed three times in a row";
    effects_.add({.kind = Do::warn, .text = "health-check failed three times in a row; restarting the service"});
    // A service that has just been told to restart may well fail its check, and that is no crash.
    end_run(state_.cause == Cause::signal ? Cause::stop : Cause::health_check, kill_repeat);
  }

  /// A check that cannot start says nothing about the service, so it is made known but causes no restart.
  void check_failed(std::string_view message) {
    if (!std::exchange(state_.checks.running, false)) return;
    publish_checks(history_.failed_checks, message);
    if (state_.checks.kind == Checks::Kind::ready) return schedule_ready_check();
    schedule_health_check(state_.checks.failures);
  }

  void schedule_ready_check() {
    state_.checks.deadline = now_ + std::min(poll_pause(++state_.checks.failures), slowest_ready_poll);
  }

  void stop_awaiting_health() {
    if (std::exchange(history_.awaits_health, false)) publish();
  }

  /// Writes nothing while the checks go on passing.
  void publish_checks(unsigned failed, std::string_view problem) {
    if (history_.failed_checks == failed && history_.check_problem == problem) return;
    history_.failed_checks = failed;
    history_.check_problem = problem;
    publish();
  }

  // Stopping.

  void stop() {
    status_.want_up = false;
    end_run(Cause::stop, 0ms);
  }

  /// `fallback` stands in for an absent timeout-kill.
  void end_run(Cause cause, Millis fallback) {
    set_cause(cause, never);
    cancel_checks();
    send_down_signal();
    signal(SIGCONT);
    set_paused(false);
    const Millis timeout = settings_.duration("timeout-kill");
    state_.deadline = std::min(state_.deadline, deadline_after(timeout != 0ms ? timeout : fallback, now_));
  }

  void send_down_signal() {
    const int number = signal_in("down-signal");
    if (settings_.has("flag-stop-group")) effects_.add({Do::look_behind_shell, number, status_.pid});
    signal(number);
  }

  void kill_run() {
    const bool kills_group = settings_.has("flag-timeout-killpg") || settings_.has("flag-stop-group");
    effects_.add({kills_group ? Do::signal_group : Do::signal, SIGKILL, status_.pid});
    state_.deadline = now_ + kill_repeat;
  }

  /// A daemon that forks, or that only prints its usage, exits 0 at once or before it is ready.
  bool has_worked() const {
    if (now_ - state_.started_at < shortest_work || history_.failed_checks > 0) return false;
    return status_.ready || (!settings_.has("ready-check") && !settings_.number("notification-fd"));
  }

  void run_died(int wait_status) {
    const pid_t group = status_.pid;
    cancel_checks();
    state_.phase = Phase::finishing;
    state_.dead_group = group;
    state_.died_at = now_;
    if (state_.grace_ends_at < now_) state_.cause = Cause::none;
    if (!status_.want_up && state_.cause == Cause::signal) state_.cause = Cause::stop;
    state_.grace_ends_at = never;
    state_.is_death_untold = true;
    const bool is_own_end = state_.cause == Cause::none && has_worked();
    const bool asks_for_restart = is_own_end && is_restart_request(wait_status, settings_);
    history_.has_ended_well = asks_for_restart || (is_own_end && wait_status == 0);
    if (asks_for_restart) state_.cause = Cause::signal;
    history_.awaits_health = false;
    if (state_.cause != Cause::health_check) history_.problem.clear();
    history_.check_problem.clear();
    history_.last_pid = state_.cause == Cause::stop ? 0 : group;
    status_.pid = 0;
    status_.wait_status = wait_status;
    status_.paused = status_.ready = false;
    status_.changed_at = wall_;
    // The time that a run has spent failing its health check does not make it stable.
    const Duration uptime = (history_.failed_checks > 0 ? state_.well_at : now_) - state_.started_at;
    if (uptime >= stable_uptime || history_.has_ended_well) history_.crashes = 0;
    if (state_.cause == Cause::none || state_.cause == Cause::health_check)
      history_.last_uptime = std::chrono::floor<Millis>(std::min<Duration>(uptime, stable_uptime));
    end_leftovers();
    emit(Do::record_death);
    if (!history_.awaits_group) begin_finish();
  }

  void end_leftovers() {
    history_.awaits_group = settings_.has("flag-stop-group");
    if (settings_.has("flag-kill-leftovers")) {
      kill_leftovers();
    } else if (history_.awaits_group) {
      state_.leftovers = true;
      const Millis grace = leftovers_grace(state_.cause, status_.wait_status, settings_);
      state_.deadline = std::min(state_.deadline, deadline_after(grace, now_));
      effects_.add({Do::stop_leftovers, signal_in("down-signal"), state_.dead_group});
    }
  }

  void kill_leftovers() {
    state_.leftovers = true;
    state_.deadline = never;
    effects_.add({.kind = Do::kill_leftovers, .pid = state_.dead_group});
  }

  void leftovers_gone() {
    state_.leftovers = false;
    if (state_.hold == Hold::leftovers) start();
    if (state_.phase != Phase::finishing || !std::exchange(history_.awaits_group, false)) return;
    state_.died_at = now_;
    begin_finish();
  }

  void tell_of_death() {
    publish();
    if (std::exchange(state_.is_death_untold, false)) notify("d");
  }

  void begin_finish() {
    state_.deadline = never;
    effects_.add({.kind = Do::spawn_finish, .pid = state_.dead_group});
  }

  void finish_started(pid_t pid) {
    status_.pid = pid;
    status_.finishing = true;
    state_.deadline = deadline_after(settings_.duration("timeout-finish"), now_);
    tell_of_death();
  }

  /// Skipping `finish` could lose its verdict of 125, so it gets a few more tries.
  void finish_delayed() {
    const Duration waited = now_ - state_.died_at;
    const bool stopping = state_.leaving || !status_.want_up;
    if (waited >= (stopping ? finish_patience_when_stopping : kill_repeat)) return finish_over(0);
    // The second try comes soon, because the first was made before `run` was reaped and may have lacked only its pid.
    state_.deadline = now_ + std::clamp<Duration>(waited, quick_finish_retry, restart_delay);
    publish();
  }

  void finish_due() {
    if (state_.deadline > now_) return;
    if (history_.awaits_group) {
      effects_.add({.kind = Do::warn, .text = "some of its processes have not stopped in time; sending them SIGKILL"});
      return kill_leftovers();
    }
    if (!status_.finishing) return begin_finish();
    effects_.add({.kind = Do::warn, .text = "finish has run for longer than timeout-finish; sending it SIGKILL"});
    signal(SIGKILL);
    state_.deadline = now_ + kill_repeat;
  }

  void finish_over(int wait_status) {
    status_.finishing = false;
    const bool is_permanent = is_permanent_failure(status_.wait_status, wait_status, state_.cause, settings_);
    const bool was_wanted = status_.want_up && !state_.leaving;
    state_.phase = Phase::down;
    status_.pid = 0;
    status_.ready = true;
    status_.ready_at = wall_;
    schedule_start(never);

    Verdict verdict;
    if (was_wanted) {
      verdict = judge_exit({.cause = state_.cause,
                            .crashes = history_.crashes,
                            .since_ready = state_.ready_at == never ? 0ms : now_ - state_.ready_at,
                            .is_permanent = is_permanent},
                           settings_);
      follow(verdict);
    }
    if (is_permanent) status_.want_up = false;
    if (is_permanent && (was_wanted || state_.cause != Cause::stop)) history_.gave_up = gave_up_by_finish;
    tell_of_death();
    if (is_permanent || (was_wanted && !verdict.delay)) notify("O");
    notify("D");

    // A service that exits 0 when its health check has it stopped has failed all the same.
    const int least_code = state_.cause == Cause::health_check ? 1 : 0;
    if (verdict.stops_container) emit(Do::stop_container, std::max(shell_exit_code(status_.wait_status), least_code));
    if (state_.leaving) release();
  }

  /// Schedules the next start, or gives up.
  void follow(const Verdict& verdict) {
    if (verdict.is_crash) ++history_.crashes;
    if (verdict.delay) {
      state_.restarting = verdict.is_crash || !settings_.has("flag-on-demand");
      return schedule_start(now_ + *verdict.delay);
    }
    status_.want_up = false;
    if (!verdict.is_crash) return;
    const auto limit = settings_.number("restart-limit");
    history_.gave_up = limit ? text("restart-limit of {} reached", *limit) : "it is critical";
    if (limit) effects_.add({.kind = Do::warn, .text = "restart-limit is reached; the service stays down"});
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
  int signal_in(Setting file) const { return static_cast<int>(settings_.number(file).value_or(0)); }
  void signal_group(int number) { effects_.add({Do::signal_group, number, status_.pid}); }

  void set_paused(bool paused) {
    status_.paused = paused;
    publish();
  }

  void publish() {
    // As in s6, "not started yet" lasts only until the status is next written.
    if (state_.phase == Phase::down) status_.paused = false;
    const bool is_stopping = state_.cause == Cause::stop || state_.cause == Cause::health_check;
    history_.once = state_.phase == Phase::up && !status_.want_up && !is_stopping;
    history_.restart_pending = state_.phase == Phase::up && status_.want_up && is_stopping;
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
  return Reaction(state, moment, settings).take(event);
}

Effects take_over(State& state, const Status& status, const History& history, const Moment& moment,
                  const Settings& settings) {
  return Reaction(state, moment, settings).take_over(status, history);
}

}  // namespace senary::machine
