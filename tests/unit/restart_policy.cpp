#include "senary/rc/overtaking.hpp"
#include "support/fake_service.hpp"
#include "support/test.hpp"

namespace senary::test {
namespace {

using On = machine::Event::Kind;

}  // namespace

TEST_CASE("backoff doubles to its most, and resets after 30 s up or on request", "[policy]") {
  FakeService service;
  service.backoff_setting = Backoff{100ms, 500ms};
  const auto next_delay = [&](Millis uptime) {
    service.bring_up();
    service.clock += uptime;
    service.crash();
    return service.due_in();
  };
  for (const Millis expected : {100ms, 200ms, 400ms, 500ms, 500ms}) CHECK(next_delay(29s) == expected);
  CHECK(next_delay(30s) == 100ms);
  for (int crash = 0; crash < 100; ++crash) next_delay(0s);
  CHECK(service.due_in() == 500ms);
  CHECK(service.command('u') == "run");
  CHECK(next_delay(0s) == 100ms);
}

TEST_CASE("a restart that is asked for does not wait out a backoff", "[policy]") {
  const char letter = GENERATE('t', 'r');
  FakeService service;
  service.bring_up();
  service.crash();
  CHECK(service.command(letter).empty());
  service.backoff_setting = Backoff{1s, 30s};
  const auto crash_thrice = [&] {
    for (int crash = 0; crash < 3; ++crash) {
      service.bring_up();
      service.crash();
    }
  };
  crash_thrice();
  CHECK(service.command('h').empty());
  CHECK(service.command(letter) == "run");
  CHECK(service.state.history.crashes == 0);
  crash_thrice();
  service.bring_up();
  service.send(On::run_died, 1 << 8);
  service.command(letter);
  service.send(On::finish_over);
  CHECK(service.due_in() == 1s);
  service.command('d');
  CHECK(service.command(letter).empty());
}

TEST_CASE("an exit with the restart-code is no crash, unless it comes at once", "[policy]") {
  FakeService service;
  service.backoff_setting = Backoff{1s, 30s};
  service.files["restart-code"] = 75;
  const auto next_delay = [&](Millis uptime, int code) {
    service.bring_up();
    service.clock += uptime;
    service.crash(code);
    return service.due_in();
  };
  for (const Millis expected : {1s, 2s, 4s}) CHECK(next_delay(100ms, 75) == expected);
  CHECK(next_delay(2s, 74) == 8s);
  for (int restart = 0; restart < 3; ++restart) CHECK(next_delay(2s, 75) == 1s);
  CHECK(service.state.history.crashes == 0);
}

TEST_CASE("a patient ready-check has no time limit, and a health check keeps its own", "[policy]") {
  FakeService service;
  service.files.insert({{"ready-check", 1}, {"flag-patient-check", 1}, {"health-check", 1}});
  service.bring_up();
  CHECK(service.expire() == "check");
  CHECK(service.due_in() == -1ms);
  CHECK(service.send(On::check_over, 0) == "!U");
  CHECK(service.expire() == "check");
  CHECK(service.due_in() == 5s);
}

TEST_CASE("restart-limit gives up as finish 125 does, until a start is asked for", "[policy]") {
  FakeService service;
  service.files["restart-limit"] = 2;
  for (int round = 0; round < 2; ++round) {
    for (const char* effects : {"!dD", "!dD", "warn !dOD"}) {
      service.bring_up();
      CHECK(service.crash() == effects);
    }
    CHECK_FALSE(service.state.status.want_up);
    CHECK(service.due_in() == -1ms);
    CHECK(service.command('u') == "run");
  }
  CHECK(service.state.history.restarts == 4);
}

TEST_CASE("a restart that was asked for counts against no limit", "[policy]") {
  FakeService service;
  service.files["restart-limit"] = 0;
  service.bring_up();
  service.command('r');
  CHECK(service.crash() == "!dD");
  CHECK(service.state.status.want_up);
}

TEST_CASE("a critical service stops the container only by an exit that nobody asked for", "[policy]") {
  FakeService service;
  service.files["flag-critical"] = 1;
  for (const char letter : {'r', 'k', 'd', 'O'}) {
    service.bring_up();
    service.command(letter);
    CHECK(service.crash() == "!dD");
    service.command('u');
  }
  service.bring_up();
  CHECK(service.crash(0) == "!dOD halt:0");
  service.command('u');
  service.files["restart-limit"] = 1;
  for (const char* effects : {"!dD", "warn !dOD halt:3"}) {
    service.bring_up();
    CHECK(service.crash(3) == effects);
  }
}

TEST_CASE("a signal excuses a death only for a while", "[policy]") {
  const auto [letters, timeout_kill, excuse] = GENERATE(table<std::string, unsigned, Millis>(
      {{"q", 0, 5s}, {"t", 20000, 5s}, {"r", 0, 60s}, {"r", 20000, 20s}, {"du", 0, 60s}}));
  for (const Millis lived : {excuse, excuse + 1ms}) {
    CAPTURE(letters, timeout_kill, lived.count());
    FakeService service;
    service.files.insert({{"flag-critical", 1}, {"timeout-kill", timeout_kill}});
    service.bring_up();
    for (const char letter : letters) service.command(letter);
    service.clock += lived;
    CHECK(service.crash(3) == (lived == excuse ? "!dD" : "!dOD halt:3"));
  }
}

TEST_CASE("flag-restart-if-signalled overrules finish only for an exit 0 that a command caused", "[policy]") {
  const auto [letter, lived, code, restarts] = GENERATE(table<char, Millis, int, bool>(
      {{'t', 45s, 0, true}, {'r', 1s, 0, true}, {'t', 46s, 0, false}, {'t', 1s, 78, false}, {'c', 1s, 0, false}}));
  CAPTURE(letter, lived.count(), code);
  FakeService service;
  service.files.insert({{"flag-restart-if-signalled", 1}, {"timeout-kill", 45000}});
  service.bring_up();
  service.command(letter);
  service.clock += lived;
  service.send(machine::Event::Kind::run_died, code << 8);
  service.send(machine::Event::Kind::finish_over, machine::permanent_failure_code << 8);
  CHECK(service.state.status.want_up == restarts);
}

TEST_CASE("restarts that were asked for do not back off", "[policy]") {
  FakeService service;
  service.backoff_setting = Backoff{1s, 30s};
  for (int round = 0; round < 5; ++round) {
    service.bring_up();
    service.command('t');
    service.crash();
    CHECK(service.due_in() == 1s);
  }
}

TEST_CASE("a service that always fails its health check reaches its limit, or stops the container", "[policy]") {
  FakeService service;
  service.files.insert({{"health-check", 1}, {"flag-critical", 1}});
  const bool has_limit = GENERATE(true, false);
  if (has_limit) service.files["restart-limit"] = 1;
  for (const char* effects : {"!dD", has_limit ? "warn !dOD halt:1" : "!dOD halt:1"}) {
    service.bring_up();
    for (int check = 0; check < 3; ++check) {
      CHECK(service.expire() == "check");
      service.send(On::check_over, 256);
    }
    CHECK(service.crash(0) == effects);
  }
}

TEST_CASE("leftovers hold up the next start", "[policy]") {
  FakeService service;
  service.files["flag-kill-leftovers"] = 1;
  service.bring_up();
  CHECK(service.send(On::run_died) == "rest:KILL tally finish");
  service.send(On::finish_over);
  CHECK(service.command('u').empty());
  CHECK(service.send(On::leftovers_gone) == "run");
}

TEST_CASE("with flag-stop-group, finish waits for the group, which is killed unless a stop has no limit", "[policy]") {
  const auto [letter, timeout_kill, grace] = GENERATE(
      table<char, unsigned, Millis>({{'c', 0, 5s}, {'d', 0, -1ms}, {'r', 0, 60s}, {'c', 9000, 9s}, {'d', 9000, 8s}}));
  CAPTURE(letter, timeout_kill);
  FakeService service;
  service.files.insert({{"flag-stop-group", 1}, {"timeout-kill", timeout_kill}});
  service.bring_up();
  service.command(letter);
  service.clock += 1s;
  CHECK(service.send(On::run_died) == "rest:PWR tally");
  CHECK(service.send(On::leftovers_remain) == "!d");
  CHECK(service.due_in() == grace);
  CHECK((grace > 0ms ? service.expire() : "warn " + service.command('K')) == "warn rest:KILL");
  CHECK(service.send(On::leftovers_gone) == "finish");
  CHECK(service.send(On::finish_over) == "!D");
}

TEST_CASE("a shutdown tells everything to stop before Docker's kill, in order where there is time", "[policy]") {
  CHECK(rc::overtaking_time(0s) == 7s);
  Duration told = 0s;
  for (int depth = 0; depth < 20; ++depth) {
    CHECK(rc::overtaking_time(told) > told);
    told = rc::overtaking_time(told);
  }
  CHECK(told < 9s);
  CHECK(rc::overtaking_time(30s) == 37s);
}

TEST_CASE("health is checked once ready, and three failures in a row restart", "[policy]") {
  FakeService service;
  service.files["ready-check"] = 1;
  service.files["health-check"] = 1;
  service.bring_up();
  const auto check = [&](int wait_status) {
    CHECK(service.expire() == "check");
    return service.send(On::check_over, wait_status);
  };
  CHECK(check(256).empty());
  CHECK(check(0) == "!U");
  CHECK(service.due_in() == 10s);
  for (const int wait_status : {256, 256, 0, 256}) CHECK(check(wait_status).empty());
  CHECK(service.expire() == "check");
  CHECK(service.due_in() == 5s);
  CHECK(service.expire() == "kill-check");
  CHECK(check(256) == "warn PWR CONT");
  CHECK(service.expire() == "KILL");
  CHECK(service.state.status.want_up);
}

}  // namespace senary::test
