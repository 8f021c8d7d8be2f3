#include "senary/launch/scheduler.hpp"

#include <sys/timerfd.h>
#include <unistd.h>

#include <set>

#include "senary/account/acting_as.hpp"
#include "senary/launch/note_file.hpp"
#include "senary/launch/time_limit.hpp"
#include "senary/launch/timetable.hpp"
#include "senary/protocol/notes.hpp"
#include "senary/sys/cleanup_child.hpp"
#include "senary/sys/event_loop.hpp"
#include "senary/sys/processes.hpp"
#include "senary/sys/report.hpp"

namespace senary::launch {
namespace {

/// The process groups in which something of a job still runs. A job may make more, as `timeout` does. If the scheduler
/// leads its session, as a service does, everything else there is a job's.
std::set<pid_t> groups_of(pid_t job, pid_t scheduler) {
  std::set<pid_t> groups;
  if (group_is_alive(job)) groups.insert(job);
  for (const ProcessInfo& one : list_processes().ignoring_error()) {
    if (!one.inert && one.group != scheduler && one.name != CleanupChild::process_name && getsid(one.pid) == scheduler)
      groups.insert(one.group);
  }
  return groups;
}

void signal_job(pid_t job, pid_t scheduler, int number) {
  for (const pid_t group : groups_of(job, scheduler)) {
    if (const auto sent = send_signal(-group, number); !sent.failed_with(ESRCH)) report::check(sent);
  }
}

ClockReading read_clocks() { return {.wall = wall_now(), .since_boot = since_boot()}; }

class Scheduler {
 public:
  Scheduler(const Schedule& schedule, const TimeZone& zone, const Job& job)
      : zone_(zone), timetable_(schedule, zone, read_clocks()), shows_seconds_(schedule.interval != 0s), job_(job) {}

  Result<> run() {
    TRY(loop_.open({SIGCHLD, SIGTERM, SIGINT, SIGQUIT, SIGHUP, SIGUSR1, SIGUSR2, SIGPIPE, job_.stop_request},
                   [this](const ReceivedSignal& signal) { on_signal(signal); }));
    timer_.reset(timerfd_create(CLOCK_REALTIME, TFD_NONBLOCK | TFD_CLOEXEC));
    if (!timer_) return os_error("create a timer");
    TRY(timer_watch_.start(timer_));
    while (stop_signal_ == 0) {
      TRY(keep_time());
      publish_note();
      loop_.turn();
    }
    timer_watch_.stop();
    if (run_ != 0) stop_job();
    return {};
  }

 private:
  void stop_job() {
    const pid_t group = run_;
    for (const Instant deadline = now() + job_.grace; run_ != 0 && now() < deadline;) loop_.turn(deadline);
    stopped_run_ = group;
    pass_stop_on();
    while (run_ != 0) loop_.turn();
    // A shell dies of the signal at once, while the programs that it has started may need time.
    for (std::set<pid_t> groups; !(groups = groups_of(group, getpid())).empty();) {
      for (EndingGroup rest(*groups.begin()); !rest.has_ended();) loop_.turn(rest.next_look());
    }
  }

  void pass_stop_on() const {
    for (const int number : {job_.stop_signal.value_or(stop_signal_), SIGCONT})
      signal_job(stopped_run_, getpid(), number);
  }

  Result<> keep_time() {
    if (timetable_.advance(read_clocks())) {
      if (run_ == 0) {
        start_job();
      } else if (!std::exchange(has_overrun_, true)) {
        report::warning("{} is still running, so it is not started again until it has ended", name());
      }
    }
    const Duration due = timetable_.due().time_since_epoch();
    itimerspec setting{};
    setting.it_value.tv_sec = whole_seconds(due);
    setting.it_value.tv_nsec = static_cast<long>((due % 1s).count());
    // The second flag wakes us when the clock is set, and gVisor lacks it. ECANCELED says that the clock has just been
    // set.
    for (const int flags : {TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET, int{TFD_TIMER_ABSTIME}}) {
      if (timerfd_settime(timer_.get(), flags, &setting, nullptr) == 0) return {};
      if (errno == ECANCELED) return keep_time();
    }
    return os_error("set a timer");
  }

  std::string name() const {
    return is_service_ ? std::string(base_name(real_path(".").ignoring_error())) : job_.request.arguments[0];
  }

  void start_job() {
    has_overrun_ = false;
    const Instant began = now();
    SpawnRequest request = job_.request;
    request.grouping = Grouping::own_group;
    const auto job = spawn(request);
    if (!report::check(job)) {
      last_run_ = "the last run could not start: " + job.error().message;
      return;
    }
    run_ = *job;
    cleanup_.emplace(
        [pid = run_, scheduler = getpid()](const std::string& /*note*/) { signal_job(pid, scheduler, SIGKILL); });
    loop_.expect(run_, [this, limit = deadline_after(job_.timeout.value_or(0ms), began)](int wait_status) {
      run_ = 0;
      if (stop_signal_ == 0) cleanup_.reset();
      const bool has_timed_out = now() >= limit && shell_exit_code(wait_status) == timed_out_code;
      last_run_ = has_timed_out ? "the last run timed out" : "the last run ended with " + describe_exit(wait_status);
      if (wait_status != 0 && stopped_run_ == 0 && !has_timed_out)
        report::warning("{} ended with {}", name(), describe_exit(wait_status));
    });
  }

  void on_signal(const ReceivedSignal& signal) {
    const int number = signal.number;
    if (number == SIGTERM || number == SIGINT || number == SIGQUIT || number == job_.stop_request) {
      stop_signal_ = number;
      if (stopped_run_ != 0) pass_stop_on();
    } else if (run_ != 0 && number != SIGCHLD && number != SIGPIPE && !(number == SIGHUP && job_.ignores_hangup)) {
      report::check(send_signal(run_, number));
    }
  }

  void publish_note() const {
    if (!is_service_) return;
    Strings parts;
    if (run_ != 0) parts.push_back(text("pid {} is running", run_));
    if (!last_run_.empty()) parts.push_back(last_run_);
    parts.push_back("next at " +
                    format_local_time(std::chrono::round<Seconds>(timetable_.due()), zone_, shows_seconds_));
    note_.write(join(parts, "; "));
  }

  TimeZone zone_;
  Timetable timetable_;
  bool shows_seconds_;
  const Job& job_;
  const bool is_service_ = exists(cwd, "supervise/control");
  NoteFile note_{note_file, getsid(0)};
  EventLoop loop_;
  Fd timer_;
  /// Waking is enough, since the loop looks at the clocks and sets the timer after every turn.
  Watch timer_watch_{loop_, [] {}};
  pid_t run_ = 0;
  pid_t stopped_run_ = 0;
  /// If we are killed it kills the job, which could otherwise overlap one of the next scheduler's.
  std::optional<CleanupChild> cleanup_;
  std::string last_run_;
  bool has_overrun_ = false;
  /// The signal by which we have been told to stop, if we have.
  int stop_signal_ = 0;
};

}  // namespace

Result<> run_on_schedule(const Schedule& schedule, const std::optional<std::string>& tz, const Job& job) {
  const TimeZone zone =
      schedule.interval != 0s ? time_zone_of(tz).value_or([](Moment) { return 0s; }) : TRY(time_zone_of(tz));
  return Scheduler(schedule, zone, job).run();
}

}  // namespace senary::launch
