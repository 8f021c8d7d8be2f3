#include "senary/supervisor/service.hpp"

#include <csignal>

#include "senary/protocol/control.hpp"
#include "senary/protocol/events.hpp"
#include "senary/sys/directory.hpp"
#include "senary/sys/report.hpp"

namespace senary {
namespace {

using On = machine::Event::Kind;
using Do = machine::Effect::Kind;

/// The most commands that one service gets in a turn of the loop.
constexpr size_t commands_per_turn = 64;
constexpr size_t most_unsent_events = 64;
constexpr Millis retry_interval = 250ms;
constexpr Millis last_status_delay = 100ms;
constexpr Millis leftovers_timeout = 10s;
/// Zombies are mostly reaped within this time, even when hundreds of services stop at once.
constexpr Millis reaping_time = 3s;

}  // namespace

Service::Service(EventLoop& loop, Host& host, Delegation& delegation, Fd dir, OtherWriters entry, std::string name)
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
      spawn_watch_(loop, [this] {
        if (spawning_) return settle_spawn();
        adopted_died();
      }) {}

Service::~Service() {
  for (const pid_t child : {state_.status.pid, check_pid_, spawning_ ? spawning_->child.pid : 0}) loop_.forget(child);
}

Result<> Service::acquire() {
  auto acquired = files_.acquire(TRY(ownership_.file_identity()));
  if (acquired) acquired = control_watch_.start(files_.control().fifo());
  auto found =
      acquired && host_.may_be_survived() ? AdoptedProcess::find(files_, dir_) : std::optional<AdoptedProcess>();
  if (!found) acquired = found.error();
  if (acquired && *found) {
    adopted_ = std::make_unique<AdoptedProcess>(std::move(**found));
    acquired = spawn_watch_.start(adopted_->fd());
  }
  if (!acquired) {
    control_watch_.stop();
    files_.release();
    adopted_.reset();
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
  if (adopted_) return take_over();
  warn_if_failed(files_.clear_deaths());
  handle({.kind = On::supervised, .value = settings_.has("down") ? 0 : 1});
}

void Service::repair() {
  if (released() || (files_.intact() && control_watch_.active())) return;
  control_watch_.stop();
  warn_if_failed(files_.repair());
  warn_if_failed(control_watch_.start(files_.control().fifo()));
  unpublished_ = true;
  flush();
  arm_timer();
}

void Service::warn(std::string_view message) const {
  report::emit_as("s6-supervise", report::Level::warning, message, name_);
}

void Service::warn_if_failed(const Result<>& result) const {
  // A directory that is being deleted loses its files one by one.
  if (!result && !result.failed_with(ENOENT)) warn(result.error().message);
}

void Service::handle(const machine::Event& event) {
  settle_spawn();
  apply(event);
}

void Service::apply(const machine::Event& event) {
  carry_out(machine::step(state_, event, {.monotonic = now(), .wall = wall_now()}, settings_));
}

Result<> Service::deliver(const machine::Effect& signal) const {
  const bool to_group = signal.kind == Do::signal_group;
  if (adopted_ && adopted_->pid() == signal.pid) return adopted_->signal(signal.value, to_group);
  auto sent = send_signal(to_group ? -signal.pid : signal.pid, signal.value);
  // A child that is only just forked has no group yet.
  return sent.failed_with(ESRCH) && to_group ? send_signal(signal.pid, signal.value) : sent;
}

bool Service::is_in_last_stop() const {
  return host_.is_closing() && state_.cause == machine::Cause::stop && !state_.status.want_up &&
         !settings_.has("finish");
}

void Service::carry_out(const machine::Effects& effects) {
  for (const auto& effect : effects) perform(effect);
  if (unpublished_ && unsent_events_.empty() && up() && is_in_last_stop()) {
    // Mostly its death comes first, and one status then tells both.
    flush_at_ = std::min(flush_at_, now() + last_status_delay);
  } else if (!spawning_) {
    flush();
  }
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
      if (!sent.failed_with(ESRCH)) warn_if_failed(sent);
      return;
    }
    case Do::create_down: return warn_if_failed(files_.set_down_file(true));
    case Do::remove_down: return warn_if_failed(files_.set_down_file(false));
    case Do::record_death:
      if (state_.cause == machine::Cause::none) host_.died_unasked();
      if (is_in_last_stop()) return;
      return warn_if_failed(files_.record_death(state_.status, settings_.tally_size()));
    case Do::warn: return warn(effect.text);
    case Do::look_behind_shell: leftovers_.reset(); return group_stop(effect).look_behind_shell(effect.pid);
    case Do::stop_leftovers: group_stop(effect); return;
    case Do::kill_leftovers: return warn_if_failed(group_stop(effect).kill());
    case Do::await_input:
      if (!host_.await_input()) apply({.kind = On::input_arrived});
      return;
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
    if (!published && !std::exchange(publish_failure_reported_, true)) warn_if_failed(published);
    unpublished_ = publish_failure_reported_ = !published;
  }
  if (!unsent_events_.empty()) {
    const auto sent = files_.notify(unsent_events_);
    if (sent || !is_transient(sent.error().code)) {
      warn_if_failed(sent);
      unsent_events_.clear();
    }
  }
  flush_at_ = unpublished_ || !unsent_events_.empty() ? now() + retry_interval : never;
}

void Service::release() {
  flush();
  if (parent_) parent_->stop();
  // The lock goes first, so that whoever is told finds the directory free.
  control_watch_.stop();
  files_.release();
  warn_if_failed(files_.notify(std::exchange(unsent_events_, "") + event::released));
  unpublished_ = false;
  leftovers_.reset();
  flush_at_ = never;
}

void Service::arm_timer() {
  timer_.set(
      std::min({flush_at_, next_look_at_leftovers(), spawning_ ? spawning_->deadline : never, state_.next_timeout()}));
}

void Service::on_timer() {
  settle_spawn();
  if (flush_at_ <= now()) flush();
  if (next_look_at_leftovers() <= now()) look_for_leftovers();
  if (state_.next_timeout() <= now()) handle({.kind = On::timeout});
  arm_timer();
}

GroupStop& Service::group_stop(const machine::Effect& effect) {
  if (!leftovers_ || leftovers_->id() != effect.pid)
    leftovers_ = std::make_unique<GroupStop>(effect.pid, effect.value, adopted_ ? adopted_->claimant() : std::nullopt);
  return *leftovers_;
}

void Service::look_for_leftovers() {
  const Duration since_kill = now() - std::min(leftovers_->killed_at(), now());
  // Telling zombies from live members takes a listing of /proc, which can wait unless something else does.
  const bool is_urgent =
      state_.hold == machine::Hold::leftovers || state_.history.awaits_group || since_kill >= reaping_time;
  if (since_kill >= leftovers_timeout) {
    warn(text("process group {} has survived SIGKILL; going on", leftovers_->id()));
  } else if (!leftovers_->advance(is_urgent ? EndingGroup::Zombies::do_not_count : EndingGroup::Zombies::count)) {
    return handle({.kind = On::leftovers_remain});
  }
  leftovers_.reset();
  handle({.kind = On::leftovers_gone});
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
  if (ready) handle({.kind = On::ready});
}

void Service::close_notification() {
  notification_watch_.stop();
  notification_.reset();
}

}  // namespace senary
