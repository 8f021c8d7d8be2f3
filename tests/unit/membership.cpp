// How a service leaves a scanner's tree, and how its logger's pipe is closed, on a fake clock and with no process.
#include "senary/supervisor/membership.hpp"

#include <random>

#include "support/test.hpp"

namespace senary::test {
namespace {

using membership::Action;
using membership::Event;
using membership::Facts;
using membership::Phase;
using Is = Facts::Service;
using Producer = Facts::Producer;

const Instant start = Instant() + 1000s;

Facts logger(Producer producer, Facts facts) {
  facts.is_logger = true;
  facts.producer = producer;
  return facts;
}

/// A service and its logger, with stand-ins for their supervisors, their processes and the pipe between them.
class Pair {
 public:
  struct Member {
    membership::State state{.began_at = start};
    Is service = Is::up;
    bool want_up = true;
    bool leaving = false;
    bool signalled = false;
    int drops = 0;
  };

  explicit Pair(unsigned seed) : random_(seed), on_demand_(chance(2)) {}

  /// Something that a client, a process or the clock might do.
  void disturb() {
    Member& one = chance(2) ? producer : reader;
    switch (random_() % 8) {
      case 0: return start_run(one);
      case 1: return end_run(one);
      case 2: return release(one);
      case 3: one.want_up = !one.want_up; return changed(one);
      case 4: unread_ = unread_ || producer.service == Is::up; return;
      case 5: unread_ = unread_ && reader.service != Is::up; return;
      default: pass(Millis(random_() % 700));
    }
  }

  void retire(Event how) {
    how_ = how;
    listed_ = false;
    for (Member* one : {&producer, &reader}) handle(*one, how);
  }

  /// Lets time pass. A process that is not `deaf` reads its input, and exits at its end or when it is signalled.
  void settle(Millis time, bool deaf) {
    for (const Instant end = now_ + time; now_ < end; pass(10ms)) {
      if (deaf) continue;
      if (producer.signalled) end_run(producer);
      if (reader.service == Is::up && !reader.signalled) unread_ = false;
      if (reader.signalled || pipe_.phase == log_input::Phase::draining) end_run(reader);
    }
  }

  bool chance(unsigned one_in) { return random_() % one_in == 0; }

  Member producer;
  Member reader;

 private:
  void pass(Millis time) {
    now_ += time;
    for (Member* one : {&producer, &reader}) {
      if (one->state.deadline <= now_) handle(*one, Event::timeout);
      REQUIRE((one->state.deadline > now_ || one->state.phase == Phase::lapsed));
    }
    if (pipe_.deadline <= now_) handle(log_input::Event::timeout);
  }

  void start_run(Member& one) {
    if (one.service != Is::down) return;
    one.service = Is::up;
    one.signalled = false;
    if (&one == &reader) ++reader_pid_;
    changed(one);
  }

  void end_run(Member& one) {
    if (one.service != Is::up) return;
    one.service = one.leaving ? Is::released : Is::down;
    changed(one);
  }

  void release(Member& one) {
    one.leaving = true;
    if (one.service == Is::down) one.service = Is::released;
    changed(one);
  }

  void changed(Member& one) {
    if (&one == &reader) handle(log_input::Event::logger_changed);
    handle(one, Event::changed);
    if (&one == &producer) handle(reader, Event::changed);
  }

  Facts facts_of(const Member& one) const {
    Facts facts{.service = one.service, .want_up = one.want_up, .leaving = one.leaving, .listed = listed_};
    if (&one == &producer) return facts;
    facts.unneeded = on_demand_ && producer.service == Is::down && !producer.want_up;
    facts.has_unread = unread_;
    facts.sees_last_input = pipe_.phase == log_input::Phase::draining;
    if (producer.state.phase == Phase::dropped) return logger(Producer::dropped, facts);
    return logger(producer.state.is_retired() ? Producer::retired : Producer::staying, facts);
  }

  void handle(Member& one, Event event) {
    const membership::State before = one.state;
    const Action action = membership::step(one.state, event, facts_of(one), now_);
    if (before.is_retired()) REQUIRE(one.state.phase >= before.phase);
    if (before.phase == Phase::dropped) REQUIRE(action == Action::none);
    switch (action) {
      case Action::none: return;
      case Action::start: REQUIRE(unread_); return start_run(one);
      case Action::kill:
        REQUIRE(how_ == Event::deleted);
        release(one);
        return end_run(one);
      case Action::stop:
        // An orderly exit never signals a logger that has input to read.
        REQUIRE((&one == &producer || how_ == Event::retire_now));
        one.signalled = true;
        return release(one);
      case Action::release:
        REQUIRE(producer.state.phase == Phase::dropped);
        if (one.service == Is::down && one.want_up && unread_) REQUIRE(one.state.starts_left == 0);
        return release(one);
      case Action::close_input: REQUIRE(producer.service != Is::up); return handle(log_input::Event::close);
      case Action::supervise_again:
        REQUIRE(listed_);
        one.service = Is::down;
        one.leaving = false;
        return handle(one, Event::began);
      case Action::drop:
        REQUIRE(one.service == Is::released);
        ++one.drops;
        return handle(reader, Event::changed);
    }
  }

  void handle(log_input::Event event) {
    const log_input::Facts facts{.logger = reader.service == Is::up ? reader_pid_ : 0,
                                 .logger_down = reader.service == Is::down,
                                 .closed_unread = unread_,
                                 .hung_up = true};
    const log_input::Action action = log_input::step(pipe_, event, facts, now_);
    if (action == log_input::Action::discard || action == log_input::Action::interrupt) REQUIRE_FALSE(unread_);
    if (action == log_input::Action::interrupt) reader.signalled = true;
    if (action == log_input::Action::close) changed(reader);
  }

  std::mt19937 random_;
  bool on_demand_;
  Instant now_ = start;
  bool listed_ = true;
  Event how_ = Event::changed;
  bool unread_ = false;
  pid_t reader_pid_ = 100;
  log_input::State pipe_;
};

}  // namespace

TEST_CASE("each step of a service's membership", "[membership]") {
  struct Row {
    const char* what;
    Phase from;
    Event event;
    Facts facts;
    Phase to;
    Action action;
    /// From now.
    std::optional<Millis> deadline = {};
  };
  using enum Phase;
  const Facts up{.service = Is::up, .want_up = true};
  const Facts released{.service = Is::released};
  const Facts unlisted{.service = Is::released, .listed = false};
  const Facts behind{.want_up = true, .has_unread = true};
  const std::vector<Row> rows{
      {"a usual change", supervised, Event::changed, up, supervised, Action::none},
      {"let go of, but listed", supervised, Event::changed, released, lapsed, Action::none, 1s},
      {"let go of, and unlisted", supervised, Event::changed, unlisted, dropped, Action::drop},
      {"a lapse ends", lapsed, Event::timeout, released, lapsed, Action::supervise_again, 1s},
      {"unlisted in a lapse", lapsed, Event::timeout, unlisted, dropped, Action::drop},
      {"supervised again", lapsed, Event::began, released, supervised, Action::none},
      {"retired", supervised, Event::retire, up, stopping, Action::stop},
      {"deleted", supervised, Event::deleted, up, stopping, Action::stop, 600ms},
      {"deleted, and deaf", stopping, Event::timeout, up, stopping, Action::kill},
      {"stopped, though listed", stopping, Event::changed, released, dropped, Action::drop},
      {"retired twice", dropped, Event::retire, released, dropped, Action::none},
      {"a logger retired alone", supervised, Event::retire, logger(Producer::staying, up), stopping, Action::stop},
      {"a logger retired with its service", supervised, Event::retire, logger(Producer::retired, up), awaiting_producer,
       Action::none},
      {"a logger deleted with its service", supervised, Event::deleted, logger(Producer::retired, up),
       awaiting_producer, Action::none, 800ms},
      {"a logger retired at once", supervised, Event::retire_now, logger(Producer::retired, up), stopping,
       Action::stop},
      {"its service has gone", awaiting_producer, Event::changed, logger(Producer::dropped, up), draining,
       Action::close_input},
      {"its service has gone unasked", supervised, Event::changed, logger(Producer::dropped, up), draining,
       Action::close_input},
      {"its service has another logger", supervised, Event::changed, logger(Producer::none, up), supervised,
       Action::none},
      {"a stopping logger loses its service", stopping, Event::changed, logger(Producer::dropped, up), stopping,
       Action::close_input},
      {"an on-demand logger is not needed", supervised, Event::changed,
       logger(Producer::staying, {.service = Is::up, .unneeded = true}), supervised, Action::close_input},
      {"its pipe is closed", draining, Event::changed,
       logger(Producer::none, {.service = Is::up, .sees_last_input = true}), draining, Action::release},
      {"down with lines to read", draining, Event::changed, logger(Producer::none, behind), draining, Action::start},
      {"the same, but stopped on purpose", draining, Event::changed, logger(Producer::none, {.has_unread = true}),
       draining, Action::release},
      {"its finish runs", draining, Event::changed, logger(Producer::none, {.service = Is::changing}), draining,
       Action::none},
  };
  for (const Row& row : rows) {
    INFO(row.what);
    membership::State state{.phase = row.from, .began_at = start};
    CHECK(membership::step(state, row.event, row.facts, start) == row.action);
    CHECK(state.phase == row.to);
    CHECK(state.deadline == (row.deadline ? start + *row.deadline : never));
  }
}

TEST_CASE("a logger that never reads is started twice for what is left", "[membership]") {
  membership::State state{.phase = Phase::draining};
  const Facts behind = logger(Producer::none, {.want_up = true, .has_unread = true});
  for (const Action expected : {Action::start, Action::start, Action::release})
    CHECK(membership::step(state, Event::changed, behind, start) == expected);
}

TEST_CASE("an on-demand logger is started once, by input", "[membership]") {
  using On = log_input::Event;
  using Do = log_input::Action;
  const log_input::Facts waiting{.logger_down = true, .logger_awaits_input = true};
  log_input::State state;
  log_input::step(state, On::awaited, waiting, start);
  CHECK(state.deadline == never);
  CHECK(log_input::step(state, On::close, waiting, start) == Do::discard);
  SECTION("that comes later") { CHECK(log_input::step(state, On::readable, waiting, start) == Do::start_logger); }
  SECTION("that is there already") {
    log_input::step(state, On::awaited, {.closed_unread = true}, start);
    CHECK(state.deadline == start);
    CHECK(log_input::step(state, On::timeout, waiting, start) == Do::start_logger);
  }
  SECTION("unless it has been stopped") { log_input::step(state, On::logger_changed, {.logger_down = true}, start); }
  CHECK(log_input::step(state, On::readable, waiting, start) == Do::none);
}

TEST_CASE("when a logger whose pipe is closed is interrupted", "[membership]") {
  struct Row {
    const char* what;
    log_input::Event close;
    bool hung_up;
    Millis reads_for;
    Millis interrupted_after;
  };
  using enum log_input::Event;
  const std::vector<Row> rows{
      {.what = "it stays after the end", .close = close, .hung_up = true, .reads_for = 0s, .interrupted_after = 2s},
      {.what = "it is slow", .close = close, .hung_up = true, .reads_for = 60s, .interrupted_after = 62s},
      {.what = "a leftover holds it", .close = close, .hung_up = false, .reads_for = 1s, .interrupted_after = 1050ms},
      {.what = "a stop waits", .close = close_promptly, .hung_up = true, .reads_for = 0s, .interrupted_after = 50ms},
      {.what = "both", .close = close_promptly, .hung_up = true, .reads_for = 60s, .interrupted_after = 2s},
  };
  for (const Row& row : rows) {
    INFO(row.what);
    log_input::State state;
    REQUIRE(log_input::step(state, row.close, {.logger = 7}, start) == log_input::Action::close);
    CHECK(log_input::step(state, row.close, {.logger = 7}, start) == log_input::Action::none);
    Instant now = start;
    for (auto action = log_input::Action::none; action != log_input::Action::interrupt;) {
      now = state.deadline;
      REQUIRE(now < start + 100s);
      const bool unread = now < start + row.reads_for;
      action = log_input::step(state, timeout, {.logger = 7, .closed_unread = unread, .hung_up = row.hung_up}, now);
    }
    CHECK(std::chrono::floor<Millis>(now - start).count() == row.interrupted_after.count());
  }
}

TEST_CASE("whatever has happened, a retired service and its logger leave once, and in order", "[membership]") {
  for (unsigned seed = 1; seed <= 400; ++seed) {
    CAPTURE(seed);
    Pair pair(seed);
    for (int count = 0; count < 30; ++count) pair.disturb();
    REQUIRE(pair.producer.drops + pair.reader.drops == 0);
    const Event how = std::array{Event::retire, Event::retire_now, Event::deleted}[seed % 3];
    pair.retire(how);
    pair.settle(1s, how == Event::deleted && pair.chance(2));
    REQUIRE(pair.producer.drops == 1);
    REQUIRE(pair.reader.drops == 1);
  }
}

}  // namespace senary::test
