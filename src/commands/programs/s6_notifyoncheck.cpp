#include <poll.h>
#include <unistd.h>

#include "senary/client/service_dir.hpp"
#include "senary/commands/catalog.hpp"
#include "senary/commands/helper_process.hpp"
#include "senary/protocol/command_line.hpp"
#include "senary/sys/signals.hpp"
#include "senary/sys/spawn.hpp"

namespace senary::commands {
namespace {

constexpr auto options = std::to_array<Option>({
    {'d', "doublefork", nullptr, "Accepted, with no effect: a grandchild always polls"},
    {'3', "notification-fd", "FD", "Notify on FD (default: what ./notification-fd says)"},
    {'s', "initial-sleep", "MS", "Wait this long before the first check (default 10)"},
    {'T', "global-timeout", "MS", "Give up after this long (default 0: never)"},
    {'t', "local-timeout", "MS", "End a check that takes this long (default 0: never)"},
    {'w', "waiting-time", "MS", "Wait this long between checks (default 1000)"},
    {'n', "tries", "N", "Give up after N checks (default 7; 0: never)"},
    {'c', "check-program", "COMMAND", "Run this execline command line instead of ./data/check"},
});

struct Plan {
  Strings check;
  int notification;
  Millis first_pause;
  Millis pause;
  Millis check_timeout;
  Instant deadline;
  unsigned tries;
};

/// Runs checks until one passes, the plan is used up or the service dies.
class Poller {
 public:
  /// Call it before forking, so that no death is missed.
  Poller(Plan plan, const ServiceDir& service) : plan_(std::move(plan)), events_(service.listen().ignoring_error()) {}

  Result<int> run() {
    // Outside the service's group, it outlives a SIGKILL to that group for long enough to end its check.
    setpgid(0, 0);
    block_signals({SIGPIPE});
    signals_ = TRY(SignalQueue::open({SIGCHLD, SIGTERM, SIGHUP, SIGINT, SIGQUIT}));
    if (plan_.notification > STDERR_FILENO) fcntl(plan_.notification, F_SETFD, FD_CLOEXEC);
    for (unsigned tried = 0; !over_ && (plan_.tries == 0 || tried < plan_.tries); ++tried) {
      const Instant start = now() + (tried == 0 ? plan_.first_pause : plan_.pause);
      while (wait(start)) {
      }
      if (over_ || !check_passes()) continue;
      const auto notified = write_all(plan_.notification, "\n", "to the notification descriptor");
      if (!notified.failed_with(EPIPE)) TRY(notified);
      return 0;
    }
    return 1;
  }

 private:
  bool check_passes() {
    if (plan_.check.empty()) return true;
    const auto check =
        spawn({.arguments = plan_.check, .options = {.shell_fallback = true}, .grouping = Grouping::own_group});
    if (!report::check(check)) return false;
    const auto status =
        await_child(*check, deadline_after(plan_.check_timeout), [this](Instant until) { return wait(until); });
    if (!status) end_child(-*check);
    return status == 0;
  }

  /// Sleeps until something happens. Returns false at `deadline`, or when polling is over.
  bool wait(Instant deadline) {
    // The notification pipe shows an error once the supervisor has stopped reading it.
    std::array<pollfd, 3> watched{{{plan_.notification, 0, 0}, {events_.fd(), POLLIN, 0}, {signals_.fd(), POLLIN, 0}}};
    // There are no events if the service's user may not write to event/.
    const bool has_events = events_.fd() >= 0;
    const Instant wake = std::min({deadline, plan_.deadline, has_events ? never : now() + liveness_interval});
    poll(watched.data(), watched.size(), poll_timeout(wake));
    over_ = over_ || watched[0].revents != 0 || now() >= plan_.deadline || (!has_events && is_gone(service_));
    if (watched[1].revents != 0 && events_.take().find(event::died) != std::string::npos) over_ = true;
    while (const auto signal = signals_.next()) over_ = over_ || signal->number != SIGCHLD;
    return !over_ && now() < deadline;
  }

  Plan plan_;
  Listener events_;
  pid_t service_ = getpid();
  SignalQueue signals_;
  bool over_ = false;
};

Result<Strings> check_command(const Invocation& call) {
  const auto line = call.value("check-program");
  if (!line) return Strings{"./data/check"};
  auto words = resolve_command_line(*line);
  return words ? words : usage_error("invalid check {}: {}", quote(*line), words.error().message);
}

Result<int> run(const Invocation& call) {
  const ServiceDir service = TRY(ServiceDir::open("."));
  Plan plan{};
  plan.check = TRY(check_command(call));
  plan.first_pause = TRY(call.duration("initial-sleep", 10ms));
  plan.pause = TRY(call.duration("waiting-time", 1000ms));
  plan.check_timeout = TRY(call.duration("local-timeout", 0ms));
  plan.deadline = deadline_after(TRY(call.duration("global-timeout", 0ms)));
  plan.tries = TRY(call.number("tries", 7));
  plan.notification = TRY(notification_descriptor(call));
  // A service that has dropped its privileges cannot look into supervise/.
  if (!service.supervised().value_or(true)) {
    return fail(100, failure(ENXIO, "s6-supervise not running: the working directory is no supervised service"));
  }
  Poller poller(plan, service);
  if (TRY(fork_helper(Parentage::orphan))) return poller.run();
  close(plan.notification);
  return chain_load(call.operands);
}

}  // namespace

constinit const Command s6_notifyoncheck{
    .name = "s6-notifyoncheck",
    .summary = "Run a service's program, and announce it as ready once a check passes",
    .operands = "PROGRAM [ARGUMENT]...",
    .least_operands = 1,
    .most_operands = unlimited,
    .completes = Completes::programs,
    .options = options,
    .details =
        "Use it in a run script, in the service directory. Polling ends when the service dies, and a check\n"
        "that still runs is killed.",
    .run = run,
};

}  // namespace senary::commands
