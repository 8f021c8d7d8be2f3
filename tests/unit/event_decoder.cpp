#include "senary/control/event_decoder.hpp"

#include "support/test.hpp"

namespace senary::control {

TEST_CASE("an up event has its pid, however the reading of the files falls between the supervisor's writes",
          "[observing]") {
  const WallTime start = wall_now();
  Observation seen{.status = {.changed_at = start, .ready_at = start, .pid = 41, .want_up = true}, .history = {}};
  SECTION("the run is still up") {}
  SECTION("only its death has been recorded") { seen.deaths.push_back({.at = start + 1ms, .exit_code = 7}); }
  SECTION("the next run has started") {
    seen.deaths.push_back({.at = start + 1ms, .exit_code = 7});
    seen.history.last_pid = 41;
    seen.status.changed_at = start + 2ms;
    seen.status.pid = 42;
  }
  const std::vector<Event> events = EventDecoder().tell("u", seen, start + 3ms);
  REQUIRE(events.size() == 1);
  CHECK(events[0].pid == 41);
}

}  // namespace senary::control
