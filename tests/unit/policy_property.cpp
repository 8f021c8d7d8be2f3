// The state machine and the observer against the manual's rules, on a fake clock with the default timings.
#include "senary/control/observer.hpp"
#include "support/fake_service.hpp"
#include "support/test.hpp"

namespace senary::test {
namespace {

using On = machine::Event::Kind;
using Do = machine::Effect::Kind;
using machine::Phase;

constexpr Backoff backoff{400ms, 30s};
constexpr unsigned limit = 2;
constexpr Millis timeout_kill = 20s;

/// Plays the processes of one service, and keeps its own account of what the manual says must happen.
class World {
 public:
  static constexpr unsigned combinations = 1U << 10U;

  explicit World(unsigned policy) : random_(policy) {
    const std::vector<std::pair<std::string, unsigned>> files{{"restart-limit", limit},
                                                              {"flag-critical", 1},
                                                              {"health-check", 1},
                                                              {"ready-check", 1},
                                                              {"notification-fd", 3},
                                                              {"timeout-kill", timeout_kill.count()},
                                                              {"finish", 1},
                                                              {"flag-kill-leftovers", 1},
                                                              {"flag-stop-group", 1},
                                                              {"restart-backoff", 1}};
    for (size_t bit = 0; bit < files.size(); ++bit) {
      if ((policy >> bit & 1U) != 0) service_.files.insert(files[bit]);
    }
    if (has("restart-backoff")) service_.backoff_setting = backoff;
    send({On::supervised, 1});
  }

  void play() {
    const unsigned choice = random_() % 10;
    if (choice < 4) pass_time(pick({1ms, 300ms, 1000ms, 4000ms, 6000ms, 21000ms, 31000ms, 61000ms}));
    if (choice == 4 || choice == 5) command(pick({'u', 'u', 'u', 'd', 'o', 'O', 't', 'q', 'r', 'k', 'h', '1'}));
    if (choice == 6 && run_alive_ && has("notification-fd")) send({On::ready});
    if (choice >= 7 && run_alive_) run_dies(pick({0, 3 << 8, SIGTERM}));
    if (choice >= 7 && finish_alive_ && random_() % 2 == 0) finish_ends(random_() % 8 == 0 ? 125 : 0);
    if (has_leftovers_ && random_() % 2 == 0) {
      has_leftovers_ = false;
      send({On::leftovers_gone});
    } else if (has_leftovers_) {
      send({On::leftovers_remain});
    }
    check_state();
  }

  /// How often each rule has had something to decide.
  static inline std::map<std::string, unsigned> seen;

 private:
  enum class Health { passes, fails, hangs, cannot_start };

  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[random_() % choices.size()];
  }
  bool has(const char* file) const { return service_.files.contains(file); }
  bool is_at_rest() const { return !run_alive_ && !finish_alive_ && !(has_leftovers_ && has("flag-stop-group")); }
  Instant now() const { return service_.clock; }

  void expect(bool holds, const char* rule) {
    if (!holds) FAIL(rule << "\nafter: ..." << story_.substr(story_.size() - std::min<size_t>(story_.size(), 400)));
  }

  void pass_time(Millis time) {
    story_ += text(" +{}ms", time.count());
    for (const Instant end = now() + time; now() < end;) {
      service_.clock = std::max(now(), std::min(end, service_.state.next_timeout()));
      if (check_hangs_until_ <= now()) note_check(false);
      if (service_.state.next_timeout() <= now()) send({On::timeout});
      expect(!run_alive_ || is_killed_ || now() < kill_at_,
             "SIGKILL follows a stop after timeout-kill, or a health restart after 5 s");
      if (is_killed_ && run_alive_) run_dies(SIGKILL);
    }
  }

  void command(char letter) {
    story_ += text(" -{}", letter);
    const bool at_rest = is_at_rest();
    const bool ends_backoff = (letter == 't' || letter == 'r') && has("restart-backoff");
    if (ends_backoff && !run_alive_ && !at_rest && !is_unhealthy_) was_asked_ = true;
    const char wish = ends_backoff && at_rest && wanted_ && now() < next_start_ ? 'u' : letter;
    if (std::string_view("udoO").find(wish) != std::string_view::npos) {
      wanted_ = wish == 'u';
      if (at_rest || !wanted_) crashes_ = failed_checks_ = 0;
      if (at_rest) start_is_asked_ = wish == 'u' || wish == 'o';
      if (at_rest) next_start_ = start_is_asked_ ? now() : never;
    }
    if (run_alive_) note_signal(letter);
    send({On::command, letter});
  }

  void note_signal(char letter) {
    const Millis restart_excuse = has("timeout-kill") ? timeout_kill : 60s;
    if (letter == 'd') {
      is_unhealthy_ = false;
      grace_ends_at_ = never;
      check_hangs_until_ = never;
      if (has("timeout-kill")) kill_at_ = std::min<Instant>(kill_at_, now() + timeout_kill);
    }
    if (letter == 'u' && grace_ends_at_ == never && kill_at_ == never) grace_ends_at_ = now() + restart_excuse;
    if (letter == 'r' && !is_unhealthy_) grace_ends_at_ = std::max<Instant>(grace_ends_at_, now() + restart_excuse);
    if (std::string_view("tqk").find(letter) != std::string_view::npos && !is_unhealthy_)
      grace_ends_at_ = std::max<Instant>(grace_ends_at_, now() + 5s);
  }

  void send(const machine::Event& event) {
    for (const machine::Effect& effect : service_.step(event)) {
      if (effect.kind == Do::signal || effect.kind == Do::signal_group) {
        expect(effect.pid == FakeService::run_pid || effect.pid == FakeService::finish_pid, "signals have a target");
        if (effect.value == SIGKILL && effect.pid == FakeService::run_pid && run_alive_) is_killed_ = true;
      }
      if (effect.kind == Do::kill_leftovers || effect.kind == Do::stop_leftovers) has_leftovers_ = true;
      if (effect.kind == Do::kill_check) check_hangs_until_ = never;
      if (effect.kind == Do::stop_container) has_stopped_container_ = true;
      if (effect.kind == Do::spawn_run) start_run();
      if (effect.kind == Do::spawn_check) run_check();
      if (effect.kind == Do::spawn_finish && has("finish")) {
        finish_alive_ = true;
        send({On::finish_started, FakeService::finish_pid});
      } else if (effect.kind == Do::spawn_finish) {
        finish_ends(0);
      }
    }
  }

  void start_run() {
    story_ += " run";
    expect(!run_alive_ && !finish_alive_ && !has_leftovers_, "a service never runs twice");
    expect(wanted_ || start_is_asked_, "nothing starts that is not wanted");
    expect(now() == next_start_ || (now() > next_start_ && has("flag-kill-leftovers")), "a start comes when it is due");
    run_alive_ = true;
    start_is_asked_ = is_unhealthy_ = is_killed_ = false;
    started_at_ = well_at_ = now();
    ready_at_ = kill_at_ = next_start_ = never;
    grace_ends_at_ = Instant();
    failures_in_run_ = 0;
    health_ = pick({Health::passes, Health::fails, Health::fails, Health::hangs, Health::cannot_start});
    send({On::run_started, FakeService::run_pid});
  }

  void run_check() {
    if (service_.state.checks.kind == machine::Checks::Kind::ready)
      return send({On::check_over, random_() % 4 == 0 ? 0 : 256});
    if (random_() % 16 == 0) health_ = pick({Health::passes, Health::fails});
    if (health_ == Health::hangs) {
      check_hangs_until_ = now() + 5s;
    } else if (health_ == Health::cannot_start) {
      send({On::check_failed, 0, "no interpreter"});
      expect(condition().unwell || !wanted_, "a check that cannot start fails health");
    } else {
      note_check(health_ == Health::passes);
      send({On::check_over, health_ == Health::passes ? 0 : 256});
    }
  }

  void note_check(bool passed) {
    story_ += passed ? " pass" : " fail";
    check_hangs_until_ = never;
    if (passed) well_at_ = now();
    failed_checks_ = passed ? 0 : failed_checks_ + 1;
    failures_in_run_ = passed ? 0 : failures_in_run_ + 1;
    if (failures_in_run_ < 3) return;
    is_unhealthy_ = now() >= grace_ends_at_;
    grace_ends_at_ = is_unhealthy_ ? Instant() : never;
    kill_at_ = now() + (has("timeout-kill") ? timeout_kill : 5s);
  }

  void run_dies(int wait_status) {
    story_ += " dies";
    run_alive_ = false;
    check_hangs_until_ = never;
    was_asked_ = now() < grace_ends_at_;
    ready_at_ = service_.state.status.ready ? now() - (service_.wall_clock() - service_.state.status.ready_at) : never;
    const bool was_ready = ready_at_ != never || !(has("notification-fd") || has("ready-check"));
    has_ended_well_ = wait_status == 0 && !was_asked_ && !is_unhealthy_ && failed_checks_ == 0 && was_ready &&
                      now() - started_at_ >= 900ms;
    if (has_ended_well_) ++seen["ended well"];
    if (has_ended_well_ || (failed_checks_ > 0 ? well_at_ : now()) - started_at_ >= 30s) crashes_ = 0;
    send({On::run_died, wait_status});
  }

  void finish_ends(int code) {
    story_ += text(" finish:{}", code);
    finish_alive_ = has_stopped_container_ = false;
    const bool is_crash = wanted_ && !was_asked_;
    const bool gives_up = code == 125 || (is_crash && has("restart-limit") && crashes_ >= limit);
    const bool gets_a_chance = has("restart-limit") || (is_unhealthy_ && crashes_ == 0);
    const bool stops_container = is_crash && has("flag-critical") && (gives_up || !gets_a_chance);
    Duration delay = ready_at_ == never ? 1s : std::max<Duration>(ready_at_ + 1s - now(), 0s);
    if (has("restart-backoff"))
      delay = is_crash ? std::min(backoff.least * (1 << std::min(crashes_, 10U)), backoff.most)
                       : std::min<Duration>(delay, backoff.least);
    if (wanted_) ++seen[!is_crash ? "asked" : is_unhealthy_ ? "unhealthy" : "crash"];
    if (is_crash && code != 125) ++crashes_;
    wanted_ = wanted_ && !gives_up && !stops_container;
    next_start_ = wanted_ ? now() + delay : never;
    send({On::finish_over, code << 8});
    expect(has_stopped_container_ == stops_container,
           "flag-critical stops the container after a crash, or with restart-limit on giving up");
    if (gives_up && is_crash) ++seen["gave up"];
  }

  control::Diagnosis condition() const {
    return control::judge({.status = service_.state.status,
                           .history = service_.state.history,
                           .notifies_readiness = has("notification-fd") || has("ready-check")},
                          service_.wall_clock());
  }

  void check_state() {
    const machine::State& state = service_.state;
    const control::Diagnosis found = condition();
    expect(state.status.want_up == wanted_, "the wish is the last command's, unless the policy has given up");
    expect(state.history.crashes == crashes_, "only crashes in a row are counted");
    expect((found.pid != 0) == run_alive_, "status shows a pid exactly while run lives");
    expect(control::is_stopped(state.status) == (!wanted_ && is_at_rest()), "stopped means stopped");
    if (wanted_ && (run_alive_ ? failed_checks_ > 0 : !has_ended_well_))
      expect(found.unwell, "what is wanted and not well fails health");
    if (found.state == control::State::up) expect(kill_at_ == never, "what is being stopped is not up");
    if (state.phase == Phase::down && !has_leftovers_) expect(now() <= next_start_, "a start that is due is made");
  }

  FakeService service_;
  std::mt19937 random_;
  std::string story_;
  bool wanted_ = true;
  bool has_ended_well_ = false;
  bool start_is_asked_ = false;
  bool run_alive_ = false;
  bool finish_alive_ = false;
  bool has_leftovers_ = false;
  bool is_unhealthy_ = false;
  bool is_killed_ = false;
  bool was_asked_ = false;
  bool has_stopped_container_ = false;
  unsigned crashes_ = 0;
  unsigned failed_checks_ = 0;
  unsigned failures_in_run_ = 0;
  Health health_ = Health::passes;
  Instant next_start_ = service_.clock;
  Instant started_at_;
  Instant ready_at_;
  Instant well_at_;
  Instant grace_ends_at_;
  Instant kill_at_ = never;
  Instant check_hangs_until_ = never;
};

}  // namespace

TEST_CASE("random commands, exits and checks keep the manual's rules under every policy", "[policy]") {
  for (unsigned policy = 0; policy < World::combinations; ++policy) {
    CAPTURE(policy);
    World world(policy);
    for (int step = 0; step < 200; ++step) world.play();
  }
  for (const char* rule : {"asked", "crash", "unhealthy", "gave up"}) {
    CAPTURE(rule);
    CHECK(World::seen[rule] > 100);
  }
}

}  // namespace senary::test
