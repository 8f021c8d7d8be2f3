#pragma once

#include <csignal>
#include <set>

#include "senary/supervisor/machine.hpp"
#include "senary/sys/signals.hpp"
#include "senary/sys/strings.hpp"

namespace senary::test {

/// The state machine on a fake clock, with settings that a case assigns and effects that it reads as words.
class FakeService final : public machine::Settings {
 public:
  using On = machine::Event::Kind;
  static constexpr pid_t run_pid = 100;
  static constexpr pid_t finish_pid = 200;

  machine::State state;
  std::set<Flag> flags;
  std::map<Time, Millis> times{{Time::timeout_finish, 5s}, {Time::health_interval, 10s}};
  std::optional<Backoff> backoff_setting;
  std::optional<unsigned> limit_setting;
  Instant clock = Instant() + 1h;

  std::string send(On kind, int value = 0) {
    Strings words;
    const machine::Moment moment{clock, WallTime(clock.time_since_epoch())};
    for (const auto& effect : machine::step(state, {kind, value}, moment, *this)) {
      if (std::string word = describe(effect); !word.empty()) words.push_back(word);
    }
    return join(words, " ");
  }

  std::string command(char letter) { return send(On::command, letter); }

  /// The time until the next timeout; -1 ms for none.
  Millis due_in() const {
    return state.next_timeout() == never ? -1ms : std::chrono::floor<Millis>(state.next_timeout() - clock);
  }

  /// Moves the clock to the next timeout, if there is one, and reports it.
  std::string expire() {
    if (state.next_timeout() != never) clock = std::max(clock, state.next_timeout());
    return send(On::timeout);
  }

  void bring_up() {
    if (state.phase == machine::Phase::released) send(On::supervised, 1);
    expire();
    send(On::run_started, run_pid);
  }

  /// The death of `run`, with no `finish`.
  std::string crash(int exit_code = 1) {
    send(On::run_died, exit_code << 8);
    return send(On::finish_over);
  }

  bool has(Flag flag) const override { return flags.contains(flag); }
  Millis time(Time which) const override { return times.contains(which) ? times.at(which) : 0ms; }
  int down_signal() const override { return SIGPWR; }
  int reload_signal() const override { return SIGIO; }
  std::optional<Backoff> backoff() const override { return backoff_setting; }
  std::optional<unsigned> restart_limit() const override { return limit_setting; }

 private:
  static std::string describe(const machine::Effect& effect) {
    using Do = machine::Effect::Kind;
    switch (effect.kind) {
      case Do::publish: return "";
      case Do::notify: return text("!{}", effect.text);
      case Do::signal: return text("{}{}", signal_name(effect.value).substr(3), effect.pid == run_pid ? "" : "@finish");
      case Do::signal_group: return "-" + signal_name(effect.value).substr(3);
      case Do::create_down: return "+down";
      case Do::remove_down: return "-down";
      case Do::record_death: return "tally";
      case Do::warn: return "warn";
      case Do::watch_leftovers: return "watch";
      case Do::await_input: return "await";
      case Do::kill_check: return "kill-check";
      case Do::stop_container: return text("halt:{}", effect.value);
      case Do::release: return "release";
      case Do::spawn_run: return "run";
      case Do::spawn_finish: return "finish";
      case Do::spawn_check: return "check";
    }
    return "?";
  }
};

}  // namespace senary::test
