#include "senary/supervisor/service.hpp"

#include "senary/protocol/control.hpp"
#include "senary/protocol/events.hpp"
#include "senary/sys/directory.hpp"
#include "senary/sys/processes.hpp"
#include "senary/sys/report.hpp"

namespace senary {
namespace {

using On = machine::Event::Kind;
using Do = machine::Effect::Kind;

/// The most commands that one service gets in a turn of the loop.
constexpr size_t commands_per_turn = 64;
constexpr size_t most_unsent_events = 64;
constexpr Millis retry_interval = 250ms;
constexpr Millis leftover_patience = 10s;

}  // namespace

Service::Service(EventLoop& loop, Host& host, Delegation& delegation, Fd dir, Influence entry, std::string name)
    : loop_(loop),
      host_(host),
      dir_(std::move(dir)),
      name_(std::move(name)),
      ownership_(delegation, dir_, entry),
      settings_(dir_, ownership_, name_),
      files_(dir_),
      timer_(loop, [this] { on_timer(); }),
      control_watch_(loop, [this] { read_commands(); }),
      notification_watch_(loop, [this] { read_notification(); }),
      spawn_watch_(loop, [this] { spawning_ ? settle_spawn() : survivor_died(); }) {}

Service::~Service() {
  for (const pid_t child : {state_.status.pid, check_pid_, spawning_ ? spawning_->child.pid : 0}) loop_.forget(child);
}

Result<> Service::acquire() {
  auto acquired = files_.acquire(TRY(ownership_.file_identity()));
  if (acquired) acquired = control_watch_.start(files_.control().fifo());
  auto found = acquired && host_.may_be_survived() ? Survivor::find(files_, dir_) : std::optional<Survivor>();
  if (!found) acquired = found.error();
  if (acquired && *found) {
    survivor_ = std::make_unique<Survivor>(std::move(**found));
    acquired = spawn_watch_.start(survivor_->fd());
  }
  if (!acquired) {
    control_watch_.stop();
    files_.release();
    survivor_.reset();
  }
  return acquired;
}

void Service::rename(std::string name) {
  if (name == name_) return;
  name_ = std::move(name);
  if (parent_ && !released()) parent_->keep_running();
}

void Service::begin() {
  if (parent_) parent_->keep_running();
  if (survivor_) return take_over();
  check(files_.clear_deaths());
  handle({On::supervised, settings_.has("down") ? 0 : 1});
}

void Service::repair() {
  if (released() || (files_.intact() && control_watch_.active())) return;
  control_watch_.stop();
  check(files_.repair());
  check(control_watch_.start(files_.control().fifo()));
  unpublished_ = true;
  flush();
  arm_timer();
}

void Service::warn(std::string_view message) const {
  report::emit_as("s6-supervise", report::Level::warning, message, name_);
}

void Service::check(const Result<>& result) const {
  // A directory that is being deleted loses its files one by one.
  if (!result && !result.failed_with(ENOENT)) warn(result.error().message);
}

void Service::handle(const machine::Event& event) {
  settle_spawn();
  apply(event);
}

void Service::apply(const machine::Event& event) {
  carry_out(machine::step(state_, event, {now(), wall_now()}, settings_));
}

Result<> Service::deliver(const machine::Effect& signal) const {
  const bool to_group = signal.kind == Do::signal_group;
  if (survivor_ && survivor_->pid() == signal.pid) return survivor_->signal(signal.value, to_group);
  auto sent = send_signal(to_group ? -signal.pid : signal.pid, signal.value);
  // A child that is only just forked has no group yet.
  return sent.failed_with(ESRCH) && to_group ? send_signal(signal.pid, signal.value) : sent;
}

void Service::carry_out(const machine::Effects& effects) {
  for (const auto& effect : effects) perform(effect);
  if (!spawning_) flush();
  arm_timer();
  host_.changed();
}

void Service::perform(const machine::Effect& effect) {
  switch (effect.kind) {
    case Do::publish: unpublished_ = true; return;
    case Do::notify:
      if (unsent_events_.size() > most_unsent_events) unsent_events_.erase(0, most_unsent_events / 2);
      unsent_events_ += effect.text;
      return;
    case Do::signal:
    case Do::signal_group: {
      const auto sent = deliver(effect);
      return sent.failed_with(ESRCH) ? void() : check(sent);
    }
    case Do::create_down: return check(files_.set_down_file(true));
    case Do::remove_down: return check(files_.set_down_file(false));
    case Do::record_death: return check(files_.record_death(state_.status, settings_.tally_size()));
    case Do::warn: return warn(effect.text);
    case Do::watch_leftovers:
      leftover_group_ = effect.pid;
      chores_at_ = leftovers_since_ = now();
      chores_at_ += 1ms;
      return;
    case Do::await_input: return host_.await_input() ? void() : apply({On::input_arrived});
    case Do::kill_check: return kill_check();
    case Do::stop_container: flush(); return host_.stop_container(effect.value);
    case Do::release: return release();
    case Do::spawn_run: return spawn_run();
    case Do::spawn_finish: return spawn_finish(effect.pid);
    case Do::spawn_check:
      return spawn(state_.checks.kind == machine::Checks::Kind::ready ? Script::ready_check : Script::health_check,
                   {name_});
  }
}

void Service::flush() {
  if (unpublished_) {
    const auto published = files_.publish(state_.status, state_.history);
    if (!published && !std::exchange(publish_failure_reported_, true)) check(published);
    unpublished_ = publish_failure_reported_ = !published;
  }
  if (!unsent_events_.empty()) {
    const auto sent = files_.notify(unsent_events_);
    if (sent || !is_transient(sent.error().code)) {
      check(sent);
      unsent_events_.clear();
    }
  }
  if (unpublished_ || !unsent_events_.empty()) chores_at_ = std::min(chores_at_, now() + retry_interval);
}

void Service::release() {
  flush();
  if (parent_) parent_->stop();
  // The lock goes first, so that whoever is told finds the directory free.
  control_watch_.stop();
  files_.release();
  check(files_.notify(std::exchange(unsent_events_, "") + event::released));
  unpublished_ = false;
  leftover_group_ = 0;
  chores_at_ = never;
}

void Service::arm_timer() { timer_.set(std::min(chores_at_, state_.next_timeout())); }

void Service::on_timer() {
  if (chores_at_ <= now()) {
    chores_at_ = never;
    settle_spawn();
    flush();
    const Duration waited = now() - leftovers_since_;
    if (leftover_group_ != 0 && group_is_alive(leftover_group_, leftovers_since_) && waited < leftover_patience) {
      chores_at_ = std::min(chores_at_, now() + std::clamp<Duration>(waited, 2ms, retry_interval));
    } else if (leftover_group_ != 0) {
      if (waited >= leftover_patience) warn(text("process group {} has survived SIGKILL; going on", leftover_group_));
      leftover_group_ = 0;
      handle({On::leftovers_gone});
    }
  }
  if (state_.next_timeout() <= now()) handle({On::timeout});
  arm_timer();
}

void Service::read_commands() {
  for (const char letter : files_.control().take(commands_per_turn)) {
    if (control_letters.find(letter) != std::string_view::npos && !host_.intercept(letter)) command(letter);
  }
}

void Service::read_notification() {
  // An error that the child reports before it exits must be seen first.
  settle_spawn();
  if (!notification_) return;
  std::array<char, 4096> buffer;
  const ssize_t count = read_some(notification_, buffer);
  if (count < 0 && errno == EAGAIN) return;
  const bool ready =
      count > 0 && std::string_view(buffer.data(), static_cast<size_t>(count)).find('\n') != std::string_view::npos;
  if (ready || count <= 0) close_notification();
  if (ready) handle({On::ready});
}

void Service::close_notification() {
  notification_watch_.stop();
  notification_.reset();
}

}  // namespace senary
