#include "senary/commands/waiting_command.hpp"

#include <algorithm>

namespace senary::commands {
namespace {

constexpr int timed_out = 99;

Goal goal_for(const ServiceDir& service, const WaitRequest& request) {
  const bool wants_readiness = request.goal == Goal::ready || request.goal == Goal::restarted_ready;
  if (!wants_readiness || !request.readiness_is_optional || service.notifies_readiness()) return request.goal;
  report::warning("{}/notification-fd not present - ignoring request for readiness notification", service.path());
  return request.goal == Goal::ready ? Goal::up : Goal::restarted;
}

Strings paths_with(std::span<const Waiter> waiters, Progress progress) {
  Strings paths;
  for (const auto& waiter : waiters) {
    if (waiter.progress() == progress) paths.push_back(waiter.service().path());
  }
  return paths;
}

}  // namespace

Goal goal_of_letter(char letter) {
  constexpr std::array goals{Goal::up, Goal::ready, Goal::down, Goal::finished, Goal::restarted, Goal::restarted_ready};
  return goals.at(goal_letters.find(letter));
}

Result<WaitRequest> WaitRequest::from(const Invocation& call) {
  const Millis timeout = TRY(call.duration("timeout", 0ms));
  return WaitRequest{.goal = goal_of_letter(call.last_of(goal_letters, 'u')),
                     .quorum = call.last_of("ao", 'a') == 'o' ? Quorum::any : Quorum::all,
                     .timeout = timeout};
}

Result<int> act_and_wait(const Strings& paths, const WaitRequest& request,
                         const std::function<Result<int>(std::span<const ServiceDir>)>& act) {
  const Instant deadline = deadline_after(request.timeout);
  if (paths.size() > 100) raise_descriptor_limit();
  std::vector<ServiceDir> services;
  for (const auto& path : paths) services.push_back(TRY(ServiceDir::open(path)));
  std::vector<Waiter> waiters;
  waiters.reserve(services.size());
  for (const auto& service : services) waiters.push_back(TRY(Waiter::start(service, goal_for(service, request))));
  if (const int code = act ? TRY(act(services)) : 0; code != 0) return code;

  const bool at_once = request.quorum == Quorum::all && request.at_once;
  if (!(at_once ? wait_until_all_at_once(waiters, deadline) : wait_until(waiters, request.quorum, deadline))) {
    return fail(timed_out,
                failure(ETIMEDOUT, "timed out waiting for {}", join(paths_with(waiters, Progress::pending), ", ")));
  }
  const Strings failed = paths_with(waiters, Progress::failed);
  if (failed.empty() || (request.quorum == Quorum::any && !paths_with(waiters, Progress::reached).empty())) return 0;
  return fail(static_cast<int>(std::min<size_t>(failed.size(), timed_out - 1)),
              failure(0, "permanent failure, or the supervisor is gone: {}", join(failed, ", ")));
}

}  // namespace senary::commands
