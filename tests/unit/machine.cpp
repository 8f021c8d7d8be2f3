#include <set>

#include "senary/protocol/control.hpp"
#include "support/fake_service.hpp"
#include "support/test.hpp"

namespace senary::test {
namespace {

using On = machine::Event::Kind;
using machine::Phase;

/// A service that is wanted up, in each phase.
FakeService in_phase(Phase phase) {
  FakeService service;
  if (phase == Phase::released) return service;
  service.send(On::supervised, 1);
  if (phase == Phase::down) return service;
  service.bring_up();
  if (phase == Phase::up) return service;
  service.send(On::run_died, 1 << 8);
  service.send(On::finish_started, FakeService::finish_pid);
  return service;
}

/// The effects, then what has changed: the phase, the wish, leaving.
std::string outcome(Phase phase, On kind, int value) {
  FakeService service = in_phase(phase);
  const machine::State before = service.state;
  Strings words = split(kind == On::timeout ? service.expire() : service.send(kind, value));
  const machine::State& after = service.state;
  constexpr std::array names{">down", ">up", ">finishing", ">released"};
  if (after.phase != before.phase) words.emplace_back(names.at(static_cast<size_t>(after.phase)));
  if (after.status.want_up != before.status.want_up) words.emplace_back(after.status.want_up ? "want" : "unwant");
  if (after.leaving && after.phase != Phase::released) words.emplace_back("leaving");
  return join(words, " ");
}

struct Row {
  On kind;
  int value;
  const char* down;
  const char* up;
  const char* finishing;
};

constexpr auto table = std::to_array<Row>({
    {On::command, 'a', "", "ALRM", ""},
    {On::command, 'b', "", "ABRT", ""},
    {On::command, 'q', "", "QUIT", ""},
    {On::command, 'h', "", "HUP", ""},
    {On::command, 'k', "", "KILL", ""},
    {On::command, 't', "", "TERM", ""},
    {On::command, 'i', "", "INT", ""},
    {On::command, '1', "", "USR1", ""},
    {On::command, '2', "", "USR2", ""},
    {On::command, 'p', "", "STOP", ""},
    {On::command, 'c', "", "CONT", ""},
    {On::command, 'y', "", "WINCH", ""},
    {On::command, 'r', "", "PWR", ""},
    {On::command, 'l', "", "IO", ""},
    {On::command, 'P', "", "-STOP", ""},
    {On::command, 'C', "", "-CONT", ""},
    {On::command, 'K', "", "-KILL", ""},
    {On::command, 'o', "run unwant", "unwant", "unwant"},
    {On::command, 'd', "unwant", "PWR CONT unwant", "unwant"},
    {On::command, 'u', "run", "", ""},
    {On::command, 'D', "+down unwant", "+down PWR CONT unwant", "+down unwant"},
    {On::command, 'U', "-down run", "-down", "-down"},
    {On::command, 'x', "release >released", "leaving", "leaving"},
    {On::command, 'O', "unwant", "unwant", "unwant"},
    {On::command, 'Q', "+down unwant", "+down unwant", "+down unwant"},
    {On::timeout, 0, "run", "", "warn KILL@finish"},
    {On::retire, 0, "release >released", "PWR CONT unwant leaving", "leaving"},
    {On::abandon, 0, "release >released", "release >released", "release >released"},
    {On::run_started, FakeService::run_pid, "!u >up", "", ""},
    {On::run_failed, ENOENT, "", "", ""},
    {On::run_skipped, 0, "!OD unwant", "", ""},
    {On::ready, 0, "", "!U", ""},
    {On::run_died, 0, "", "tally finish >finishing", ""},
    {On::finish_started, FakeService::finish_pid, "", "", ""},
    {On::finish_delayed, 0, "", "", ""},
    {On::finish_over, 0, "", "", "!D >down"},
    {On::finish_over, 125 << 8, "", "", "!OD >down unwant"},
    {On::check_over, 0, "", "", ""},
    {On::check_failed, 0, "", "", ""},
    {On::leftovers_remain, 0, "", "", ""},
    {On::leftovers_gone, 0, "", "", ""},
    {On::input_arrived, 0, "", "", ""},
    {On::input_closed, 0, "", "", ""},
    {On::interrupt, 0, "", "PWR CONT", ""},
});

}  // namespace

TEST_CASE("every event has its effect in every phase", "[machine]") {
  std::set<On> kinds{On::supervised};
  std::string letters;
  for (const Row& row : table) {
    CAPTURE(row.kind, row.value);
    CHECK(outcome(Phase::down, row.kind, row.value) == row.down);
    CHECK(outcome(Phase::up, row.kind, row.value) == row.up);
    CHECK(outcome(Phase::finishing, row.kind, row.value) == row.finishing);
    CHECK(outcome(Phase::released, row.kind, row.value).empty());
    kinds.insert(row.kind);
    if (row.kind == On::command) letters += static_cast<char>(row.value);
  }
  CHECK(outcome(Phase::released, On::supervised, 1) == "!s >down want");
  CHECK(kinds.size() == static_cast<size_t>(On::interrupt) + 1);
  CHECK(letters == control_letters);
}

TEST_CASE("a restart waits a second, less the time spent ready", "[machine]") {
  FakeService service;
  service.bring_up();
  CHECK(service.crash() == "!dD");
  CHECK(service.due_in() == 1s);
  for (const auto& [ready_for, delay] : {std::pair(300ms, 700ms), {1001ms, 0ms}}) {
    service.bring_up();
    service.send(On::ready);
    service.clock += ready_for;
    service.crash();
    CHECK(service.due_in() == delay);
  }
}

TEST_CASE("timeout-kill runs from the first stop and may take the group", "[machine]") {
  FakeService service;
  service.files["timeout-kill"] = 200;
  service.bring_up();
  service.command('d');
  service.clock += 150ms;
  service.command('d');
  CHECK(service.due_in() == 50ms);
  CHECK(service.expire() == "KILL");
  service.files["flag-timeout-killpg"] = 1;
  CHECK(service.expire() == "-KILL");
}

TEST_CASE("a spawn is retried soon if its failure may pass", "[machine]") {
  FakeService service = in_phase(Phase::down);
  service.send(On::run_failed, EAGAIN);
  CHECK(service.due_in() == 1s);
  service.send(On::run_failed, ENOENT);
  CHECK(service.due_in() == 60s);
  CHECK(service.state.status.not_started_yet());
}

TEST_CASE("a finish that cannot start yet is tried again", "[machine]") {
  FakeService service = in_phase(Phase::up);
  service.send(On::run_died, 78 << 8);
  service.send(On::finish_delayed);
  CHECK(service.expire() == "finish");
  service.clock += 5s;
  CHECK(service.send(On::finish_delayed) == "!dD");
}

TEST_CASE("random events never start a second copy or signal without a process", "[machine]") {
  using Do = machine::Effect::Kind;
  std::mt19937 random(1);
  for (int round = 0; round < 300; ++round) {
    FakeService service;
    for (const ServiceFile& file : service_files) {
      if (random() % 2 == 0) service.files.emplace(file.name, 2);
    }
    service.send(On::supervised, 1);
    for (int count = 0; count < 200; ++count) {
      const Row& row = table.at(random() % table.size());
      service.clock += Millis(random() % 3000);
      const machine::State before = service.state;
      for (const auto& effect : service.step({row.kind, row.value})) {
        if (effect.kind == Do::spawn_run) REQUIRE((before.phase == Phase::down && !service.state.leftovers));
        if (effect.kind == Do::signal || effect.kind == Do::signal_group) REQUIRE(effect.pid > 0);
      }
      if (service.state.phase == Phase::released) service.send(On::supervised, 1);
    }
  }
}

}  // namespace senary::test
