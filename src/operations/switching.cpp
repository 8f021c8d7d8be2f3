#include "senary/operations/switching.hpp"

#include <algorithm>
#include <list>

#include "senary/operations/condition.hpp"
#include "senary/operations/logs.hpp"
#include "senary/rc/service_wait.hpp"
#include "senary/rc/transition.hpp"
#include "senary/sys/report.hpp"

namespace senary::operations {
namespace {

using rc::Direction;
using rc::Selection;

/// A service that never announces readiness has started if it is still up after this long.
constexpr Millis trial = 500ms;
constexpr size_t tail_lines = 10;
/// How long a logger may need for a dead service's last words.
constexpr Millis logging_lag = 100ms;

class Switch {
 public:
  Switch(Roster& roster, Instant deadline) : roster_(roster), deadline_(deadline) {}

  Result<bool> run(const std::vector<Subject>& subjects, Action action) {
    block_signals({SIGPIPE});
    raise_descriptor_limit();
    TRY(loop_.open({SIGCHLD}, [](const ReceivedSignal&) {}));
    TRY(sort_out(subjects));
    Selection to_start = chosen_;
    if (action != Action::start) {
      if (!chosen_.empty()) TRY(stop_in_order(action, to_start));
      move_directly(Direction::down);
      if (action == Action::stop || !ok_) return ok_;
    }
    if (!chosen_.empty()) TRY(start_in_order(to_start));
    move_directly(Direction::up);
    for (const Subject& subject : subjects) {
      if (std::find(explained_.begin(), explained_.end(), subject.name) == explained_.end()) confirm(subject);
    }
    return ok_;
  }

 private:
  /// Divides the subjects into those that s6-rc moves and the rest.
  Result<> sort_out(const std::vector<Subject>& subjects) {
    const bool any_of_rc =
        std::any_of(subjects.begin(), subjects.end(), [](const Subject& one) { return one.node.has_value(); });
    const auto locked = any_of_rc ? roster_.live()->lock(deadline_) : Result<>();
    if (locked.failed_with(EBUSY))
      return failure(EBUSY, "timed out: another transition, such as the boot, is under way");
    if (!locked && !locked.failed_with(EACCES)) return locked;
    if (any_of_rc && locked) chosen_.resize(roster_.live()->graph().services.size());
    for (const Subject& subject : subjects) {
      if (subject.node && locked) {
        chosen_[*subject.node] = true;
      } else if (subject.dir) {
        // A user to whom a longrun is delegated controls it alone, without its dependencies.
        direct_.push_back(&subject);
      } else {
        return failure(EACCES, "only the user that /init runs as can run the oneshot {}", subject.name);
      }
    }
    return {};
  }

  Result<> stop_in_order(Action action, Selection& to_start) {
    const rc::Live& live = *roster_.live();
    // services.d merely starts after the bundle `user`; it should not stop with each member.
    const Selection stopping =
        live.graph().closure(chosen_, Direction::down, live.graph().find(rc::builtin::legacy_services));
    for (size_t index = 0; index < stopping.size(); ++index) {
      if (!stopping[index] || !live.record(index).counts_as_up()) continue;
      const rc::Node& node = live.graph().services[index];
      if (action == Action::stop && node.definition.essential)
        return failure(EPERM, "{} is essential; s6-rc -D change stops it regardless", node.name());
      if (!chosen_[index])
        report::info("{} {} too, which depends on it", action == Action::stop ? "stopping" : "restarting", node.name());
      const auto dir = node.is_longrun() ? live.service_dir(index) : Error();
      if (!dir || dir->status().ignoring_error().want_up) to_start[index] = true;
    }
    return transit(stopping, Direction::down);
  }

  Result<> start_in_order(const Selection& wanted) {
    rc::Live& live = *roster_.live();
    const Selection starting = live.graph().closure(wanted, Direction::up);
    for (size_t index = 0; index < starting.size(); ++index) {
      // s6-rc's record does not follow a longrun that has failed for good, or was stopped with s6-svc.
      if (!starting[index] || !live.graph().services[index].is_longrun() ||
          live.record(index).standing != rc::Standing::up)
        continue;
      const ServiceDir dir = TRY(live.service_dir(index));
      const Status status = TRY(dir.status());
      if (!status.up() || !status.want_up || (dir.notifies_readiness() && !status.ready))
        live.set(index, rc::Standing::down);
    }
    return transit(starting, Direction::up);
  }

  Result<> transit(const Selection& selection, Direction direction) {
    rc::Live& live = *roster_.live();
    Environment environment = TRY(live.environment());
    rc::Context context{.loop = loop_, .live = live, .environment = std::move(environment), .attended = true};
    rc::Transition transition(context, selection, direction);
    if (!complete(loop_, transition, deadline_))
      return failure(ETIMEDOUT, "timed out waiting for {}", transition.activity());
    for (const size_t index : transition.failed()) {
      const Subject subject = TRY(roster_.find(live.graph().services[index].name()));
      explain(subject, direction, live.problem(index));
    }
    if (!transition.succeeded())
      return failure(ECANCELED, "not every service could be {}", direction == Direction::up ? "started" : "stopped");
    return {};
  }

  void move_directly(Direction direction) {
    std::list<rc::ServiceWait> waits;
    size_t pending = 0;
    for (const Subject* subject : direct_) {
      const auto on_end = [&, subject](Progress progress) {
        --pending;
        if (progress == Progress::reached || (progress == Progress::failed && direction == Direction::down)) return;
        const std::string trouble = rc::trouble_of(*subject->dir);
        explain(*subject, direction,
                progress == Progress::failed ? trouble : "timed out: " + examine(roster_, *subject).note);
      };
      const auto started = [&]() -> Result<> {
        if (!TRY(subject->dir->supervised()))
          return failure(ENXIO, "no supervisor has taken it up; s6-svscanctl -a asks for a scan");
        rc::ServiceWait& wait = waits.emplace_back(loop_, TRY(ServiceDir::open(subject->dir->path())), true);
        if (direction == Direction::down) return wait.start("d", Goal::finished, deadline_, on_end);
        return wait.start("u", subject->dir->notifies_readiness() ? Goal::ready : Goal::up, deadline_, on_end);
      }();
      if (started) ++pending;
      if (!started) explain(*subject, direction, started.error().message);
    }
    while (pending > 0) loop_.turn();
  }

  /// Sees that a service which has come up stays so for its trial.
  void confirm(const Subject& subject) {
    if (!subject.dir) return;
    if (const History history = subject.dir->history(); history.skipped) return explain(subject, Direction::up, "");
    const Status status = subject.dir->status().ignoring_error();
    const Duration left = subject.dir->notifies_readiness()
                              ? 0ms
                              : std::clamp<Duration>(status.changed_at + trial - wall_now(), 0ms, trial);
    if (status.up() &&
        await(*subject.dir, Goal::down, std::min(deadline_, now() + left)).value_or(Progress::pending) ==
            Progress::pending &&
        subject.dir->status().ignoring_error().pid == status.pid) {
      return;
    }
    best_effort(await(*subject.dir, Goal::finished, now() + trial));
    const Status after = subject.dir->status().ignoring_error();
    explain(subject, Direction::up,
            text("it ended with {}; {}", describe_exit(after.wait_status),
                 after.want_up ? "it will be restarted" : "it stays down"));
  }

  void explain(const Subject& subject, Direction direction, const std::string& cause) {
    explained_.push_back(subject.name);
    if (const History history = subject.dir ? subject.dir->history() : History();
        history.skipped && direction == Direction::up) {
      return report::warning("{} is skipped: {}", subject.name, history.problem);
    }
    ok_ = false;
    report::error(
        failure(0, "unable to {} {}: {}", direction == Direction::up ? "start" : "stop", subject.name, cause));
    if (direction == Direction::down || !subject.dir) return;
    sleep_until(now() +
                std::clamp<Duration>(subject.dir->status().ignoring_error().changed_at + logging_lag - wall_now(), 0ms,
                                     logging_lag));
    const Strings lines = recent_lines(subject, tail_lines);
    if (!lines.empty()) report::line("The end of its log:");
    for (const auto& line : lines) report::line("  " + line);
  }

  Roster& roster_;
  Instant deadline_;
  EventLoop loop_;
  /// Empty if s6-rc has no part in it.
  Selection chosen_;
  std::vector<const Subject*> direct_;
  Strings explained_;
  bool ok_ = true;
};

}  // namespace

Result<bool> switch_services(Roster& roster, const std::vector<Subject>& subjects, Action action, Instant deadline) {
  return Switch(roster, deadline).run(subjects, action);
}

}  // namespace senary::operations
