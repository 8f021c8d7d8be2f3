// The part of Service that starts its scripts and hears of their deaths.
#include <sys/wait.h>

#include "senary/container/run_directory.hpp"
#include "senary/supervisor/service.hpp"

namespace senary {
namespace {

using On = machine::Event::Kind;

/// After this long, a child that has neither executed nor failed counts as started.
constexpr Millis spawn_timeout = 1s;
/// For an adopted process whose parent has reaped it, on a kernel that then forgets how it ended.
constexpr int unknown_exit_code = 255;

}  // namespace

void Service::take_over() {
  const auto read = [&](const char* name) {
    const auto file = files_.open_existing(name);
    return file ? read_all(*file, 16384, name).value_or("") : "";
  };
  Status status = unpack_status(read("status")).ignoring_error();
  // The old supervisor may have been killed between the spawn and the status.
  if (status.pid != adopted_->pid() || !status.up())
    status = {.changed_at = wall_now(), .ready_at = wall_now(), .pid = adopted_->pid(), .want_up = true};
  if (const auto number = status.ready ? std::nullopt : settings_.descriptor("notification-fd").ignoring_error()) {
    notification_ = adopted_->reopen_pipe(*number).ignoring_error().read;
    if (notification_) fcntl(notification_.get(), F_SETFL, O_NONBLOCK);
    if (notification_) warn_if_failed(notification_watch_.start(notification_));
  }
  carry_out(machine::take_over(state_, status, unpack_history(read("history")),
                               {.monotonic = now(), .wall = wall_now()}, settings_));
}

void Service::adopted_died() {
  if (!adopted_ || !adopted_->has_exited()) return;
  spawn_watch_.stop();
  const int unknown = state_.status.want_up ? unknown_exit_code << 8 : settings_.down_signal();
  child_died(Script::run, adopted_->wait_status().value_or(unknown));
  adopted_.reset();
}

void Service::spawn_run() {
  const auto variable = settings_.condition();
  if (!variable) return spawn_failed(Script::run, variable.error());
  if (*variable) {
    const auto unmet = unmet_condition(**variable);
    if (!unmet) return spawn_failed(Script::run, unmet.error());
    if (*unmet) return apply({.kind = On::run_skipped, .text = **unmet});
  }
  spawn(Script::run, {name_});
}

void Service::spawn_finish(pid_t group) {
  if (!settings_.has("finish")) return apply({.kind = On::finish_over});
  const int status = state_.status.wait_status;
  const bool signalled = WIFSIGNALED(status);
  spawn(Script::finish, {text("{}", signalled ? 256 : WEXITSTATUS(status)),
                         text("{}", signalled ? WTERMSIG(status) : 0), name_, text("{}", group)});
}

Result<Child> Service::launch(Script script, Strings arguments) {
  Launch launch(script, std::move(arguments));
  TRY(launch.choose_identity(settings_, TRY(host_.script_owner())));
  TRY(host_.connect(launch));
  if (script == Script::run) {
    notification_ = TRY(launch.prepare_run(settings_, files_, name_));
    if (notification_) TRY(notification_watch_.start(notification_));
    // On a full disk it is better to run unrecorded than not at all.
    if (host_.may_be_survived()) launch.record_birth_in(begin_process_record(files_, dir_).ignoring_error());
  }
  // A script may look at its own status as its first act.
  if (script == Script::run && unpublished_ && !publish_failure_reported_) flush();
  const auto on_death = [this, script](int wait_status) { child_died(script, wait_status); };
  if (parent_ && (script == Script::run || script == Script::finish))
    return parent_->start_script(launch.plan(), on_death);
  Child child = TRY(launch.plan().start(dir_));
  loop_.expect(child.pid, on_death);
  return child;
}

void Service::spawn(Script script, Strings arguments) {
  auto child = launch(script, std::move(arguments));
  if (!child) return spawn_failed(script, child.error());
  if (!child->report) return spawned(script, child->pid);
  spawning_ = {.script = script, .child = std::move(*child), .deadline = now() + spawn_timeout};
  if (spawn_watch_.active() || !spawn_watch_.start(spawning_->child.report)) settle_spawn();
}

void Service::settle_spawn() {
  // The outcome may lead straight to another spawn.
  while (spawning_) {
    if (!adopted_ || !up()) spawn_watch_.stop();
    const Spawning settled = std::move(*spawning_);
    spawning_.reset();
    if (const auto outcome = spawn_outcome(settled.child.report)) {
      spawned(settled.script, settled.child.pid);
    } else {
      best_effort(send_signal(settled.child.pid, SIGKILL));
      loop_.forget(settled.child.pid);
      if (parent_) parent_->forget(settled.child.pid);
      spawn_failed(settled.script, outcome.error());
    }
  }
}

void Service::spawned(Script script, pid_t pid) {
  if (script == Script::run) {
    apply({.kind = On::run_started, .value = pid});
  } else if (script == Script::finish) {
    apply({.kind = On::finish_started, .value = pid});
  } else {
    check_pid_ = pid;
    flush();
    arm_timer();
  }
}

void Service::spawn_failed(Script script, const Error& error) {
  if (script == Script::run) {
    close_notification();
    // A retry that fails in the same way is not reported again.
    if (error.message != state_.history.problem || !state_.restarting || !is_transient(error.code)) warn(error.message);
    apply({.kind = On::run_failed, .value = error.code, .text = error.message});
  } else if (script == Script::finish) {
    warn(error.message);
    apply({.kind = is_transient(error.code) ? On::finish_delayed : On::finish_over});
  } else {
    if (error.message != state_.history.check_problem) warn(error.message);
    apply({.kind = On::check_failed, .text = error.message});
  }
}

void Service::child_died(Script script, int wait_status) {
  host_.before_death();
  if (spawning_ && spawning_->script == script && unread_bytes(spawning_->child.report) > 0) return settle_spawn();
  settle_spawn();
  if (script == Script::run) {
    if (notification_) read_notification();
    close_notification();
    handle({.kind = On::run_died, .value = wait_status});
  } else if (script == Script::finish) {
    handle({.kind = On::finish_over, .value = wait_status});
  } else if (check_pid_ != 0) {
    kill_check();
    handle({.kind = On::check_over, .value = wait_status});
  }
}

void Service::kill_check() {
  if (check_pid_ == 0) return;
  if (send_signal(-check_pid_, SIGKILL).failed_with(ESRCH)) best_effort(send_signal(check_pid_, SIGKILL));
  loop_.forget(std::exchange(check_pid_, 0));
}

}  // namespace senary
