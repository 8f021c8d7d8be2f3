#include "senary/supervisor/membership.hpp"

#include <algorithm>

#include "senary/supervisor/deletion_watch.hpp"

namespace senary::membership {
namespace {

using Service = Facts::Service;
using Producer = Facts::Producer;

/// As s6-svscan would respawn an s6-supervise that has exited.
constexpr Millis resupervise_interval = 1s;
/// This is a little longer than its service has, and still within the second.
constexpr Millis deleted_logger_grace = 800ms;

Action drain(State& state, const Facts& facts) {
  if (facts.leaving) return Action::close_input;
  if (facts.service == Service::up) return facts.sees_last_input ? Action::release : Action::close_input;
  if (facts.service != Service::down) return Action::none;
  if (!facts.has_unread || !facts.want_up || state.starts_left == 0) return Action::release;
  --state.starts_left;
  return Action::start;
}

Action review(State& state, const Facts& facts) {
  const bool producer_gone = facts.producer == Producer::none || facts.producer == Producer::dropped;
  if (facts.producer == Producer::dropped && !state.is_retired()) state.phase = Phase::draining;
  if (producer_gone && state.phase == Phase::awaiting_producer) state.phase = Phase::draining;
  if (facts.service == Service::released && (state.is_retired() || !facts.listed)) {
    state = {.phase = Phase::dropped};
    return Action::drop;
  }
  if (facts.service == Service::released) {
    if (state.phase == Phase::supervised) state.deadline = state.began_at + resupervise_interval;
    state.phase = Phase::lapsed;
    return Action::none;
  }
  if (state.phase == Phase::draining) return drain(state, facts);
  const bool input_is_over = facts.unneeded || (facts.is_logger && state.phase == Phase::stopping && producer_gone);
  return input_is_over ? Action::close_input : Action::none;
}

Action stop(State& state, Action how) {
  state.phase = Phase::stopping;
  return how;
}

}  // namespace

Action step(State& state, Event event, const Facts& facts, Instant now) {
  if (state.phase == Phase::dropped) return Action::none;
  switch (event) {
    case Event::began: state = {.began_at = now}; return Action::none;
    case Event::changed: return review(state, facts);
    case Event::timeout:
      state.deadline = state.is_retired() ? never : now + resupervise_interval;
      if (state.is_retired()) return stop(state, Action::kill);
      return facts.listed ? Action::supervise_again : review(state, facts);
    case Event::retire_now: return stop(state, Action::stop);
    case Event::deleted:
      state.deadline = std::min(state.deadline, now + (facts.is_logger ? deleted_logger_grace : deleted_service_grace));
      [[fallthrough]];
    case Event::retire:
      // A logger whose service stays would wait for ever for the end of its input.
      if (!facts.is_logger || facts.producer == Producer::staying) return stop(state, Action::stop);
      state.phase = std::max(state.phase, Phase::awaiting_producer);
      return review(state, facts);
  }
  return Action::none;
}

}  // namespace senary::membership

namespace senary::log_input {
namespace {

constexpr Millis look_interval = 50ms;
/// How long a logger that has seen the end of its input may take to exit by itself.
constexpr Millis grace_after_end = 2s;
constexpr Millis prompt_timeout = 2s;

Action start_logger(State& state) {
  if (state.phase != Phase::awaiting_input) return Action::none;
  state = {};
  return Action::start_logger;
}

Action close(State& state, const Facts& facts, Instant now, Instant give_up_at) {
  if (facts.logger == 0)
    return facts.logger_down && !facts.open_unread && !facts.closed_unread ? Action::discard : Action::none;
  state.give_up_at = std::min(state.give_up_at, give_up_at);
  if (state.phase == Phase::draining) return Action::none;
  state = {.phase = Phase::draining,
           .deadline = now + look_interval,
           .reader = facts.logger,
           .busy_until = now,
           .give_up_at = give_up_at};
  return Action::close;
}

Action look(State& state, const Facts& facts, Instant now) {
  // The logger gets one more interval after it has taken the last byte, so that this is written too.
  if (facts.closed_unread) state.busy_until = now + look_interval;
  // If a process that the service left behind holds the pipe, the logger will never see its end.
  const Millis grace = facts.hung_up && state.give_up_at == never ? grace_after_end : look_interval;
  const bool is_over = now >= state.busy_until + grace || now >= state.give_up_at;
  state.deadline = is_over ? never : now + look_interval;
  return is_over ? Action::interrupt : Action::none;
}

}  // namespace

Action step(State& state, Event event, const Facts& facts, Instant now) {
  switch (event) {
    case Event::awaited:
      state = {.phase = Phase::awaiting_input, .deadline = facts.open_unread || facts.closed_unread ? now : never};
      return Action::none;
    case Event::readable: return start_logger(state);
    case Event::logger_changed:
      if (state.phase == Phase::draining ? facts.logger != state.reader : !facts.logger_awaits_input) state = {};
      return Action::none;
    case Event::timeout: return state.phase == Phase::draining ? look(state, facts, now) : start_logger(state);
    case Event::close: return close(state, facts, now, never);
    case Event::close_promptly: return close(state, facts, now, now + prompt_timeout);
  }
  return Action::none;
}

}  // namespace senary::log_input
