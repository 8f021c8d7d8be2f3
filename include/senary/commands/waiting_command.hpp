#pragma once

#include <functional>

#include "senary/cli/command.hpp"
#include "senary/client/waiting.hpp"

namespace senary::commands {

/// The options of the commands that wait. s6-svlisten1 takes all but the last two.
inline constexpr auto waiting_options = std::to_array<Option>({
    {'u', "up", nullptr, "Wait until up (the default)"},
    {'U', "ready", nullptr, "Wait until up and ready"},
    {'d', "down", nullptr, "Wait until down"},
    {'D', "finished", nullptr, "Wait until down and finish has ended"},
    {'r', "restarted", nullptr, "Wait until restarted"},
    {'R', "restarted-ready", nullptr, "Wait until restarted and ready"},
    {'t', "timeout", "MS", "Give up after MS milliseconds"},
    {'a', "and", nullptr, "Wait until all of the services are in that state at once (the default)"},
    {'o', "or", nullptr, "Wait for any one of them"},
});

inline constexpr const char* waiting_exit_codes =
    "Exits 99 on timeout, else with the number of services that failed for good or lost\ntheir supervisor.";

inline constexpr std::string_view goal_letters = "uUdDrR";
Goal goal_of_letter(char letter);

struct WaitRequest {
  Goal goal = Goal::up;
  Quorum quorum = Quorum::all;
  Millis timeout = 0ms;
  /// Settle for `up` from a service that never announces readiness.
  bool readiness_is_optional = false;
  /// With Quorum::all, a service that leaves the state before the others have reached it is waited for again.
  bool at_once = true;

  static Result<WaitRequest> from(const Invocation& call);
};

/// Starts listening to the services, calls `act`, waits, and returns the exit code. A code from `act` ends it early.
Result<int> act_and_wait(const Strings& paths, const WaitRequest& request,
                         const std::function<Result<int>(std::span<const ServiceDir>)>& act = {});

}  // namespace senary::commands
