#pragma once

#include <csignal>
#include <map>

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
  /// The files that exist, each with its value if it has one. The two signals are odd ones, to be told from the rest.
  std::map<std::string, unsigned> files{{"down-signal", SIGPWR}, {"reload-signal", SIGIO}};
  std::optional<Backoff> backoff_setting;
  Instant clock = Instant() + 1h;

  WallTime wall_clock() const { return WallTime(clock.time_since_epoch()); }
  machine::Effects step(const machine::Event& event) {
    return machine::step(state, event, {clock, wall_clock()}, *this);
  }

  std::string send(On kind, int value = 0) {
    Strings words;
    for (const auto& effect : step({kind, value, "the cause"})) {
      const std::string word = describe(effect);
      if (word.starts_with('!') && !words.empty() && words.back().starts_with('!')) {
        words.back() += word.substr(1);
      } else if (!word.empty()) {
        words.push_back(word);
      }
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

  bool has(Setting file) const override { return files.contains(file->name); }
  std::optional<unsigned> number(Setting file) const override {
    return has(file) ? files.at(file->name) : file->fallback;
  }
  std::optional<Backoff> backoff() const override { return backoff_setting; }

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
      case Do::look_behind_shell: return "behind-shell";
      case Do::stop_leftovers: return "rest:" + signal_name(effect.value).substr(3);
      case Do::kill_leftovers: return "rest:KILL";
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
