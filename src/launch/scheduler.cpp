#include "senary/launch/scheduler.hpp"

#include <sys/timerfd.h>
#include <unistd.h>

#include <set>

#include "senary/account/acting_as.hpp"
#include "senary/launch/timetable.hpp"
#include "senary/protocol/notes.hpp"
#include "senary/sys/cleanup_child.hpp"
#include "senary/sys/directory.hpp"
#include "senary/sys/event_loop.hpp"
#include "senary/sys/processes.hpp"
#include "senary/sys/report.hpp"
#include "senary/sys/spawn.hpp"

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
  Scheduler(const Schedule& schedule, const TimeZone& zone, Strings command, std::optional<int> stop_signal)
      : zone_(zone),
        timetable_(schedule, zone, read_clocks()),
        shows_seconds_(schedule.interval != 0s),
        command_(std::move(command)),
        stop_signal_(stop_signal) {}

  Result<> run() {
    TRY(loop_.open({SIGCHLD, SIGTERM, SIGINT, SIGQUIT, SIGHUP, SIGUSR1, SIGUSR2, SIGPIPE},
                   [this](const ReceivedSignal& signal) { on_signal(signal); }));
    timer_.reset(timerfd_create(CLOCK_REALTIME, TFD_NONBLOCK | TFD_CLOEXEC));
    if (!timer_) return os_error("create a timer");
    TRY(timer_watch_.start(timer_));
    while (!is_stopping_) {
      TRY(keep_time());
      publish_note();
      loop_.turn();
    }
    // A shell dies of the signal at once, while the programs that it has started may need time.
    while (job_ != 0) loop_.turn();
    for (std::set<pid_t> groups; stopped_job_ != 0 && !(groups = groups_of(stopped_job_, getpid())).empty();) {
      for (EndingGroup group(*groups.begin()); !group.has_ended();) loop_.turn(group.next_look());
    }
    return {};
  }

 private:
  Result<> keep_time() {
    if (timetable_.advance(read_clocks())) {
      if (job_ == 0) {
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
    return is_service_ ? std::string(base_name(real_path(".").ignoring_error())) : command_[0];
  }

  void start_job() {
    has_overrun_ = false;
    const auto job = spawn({.arguments = command_, .grouping = Grouping::own_group});
    if (!report::check(job)) {
      last_run_ = "the last run could not start: " + job.error().message;
      return;
    }
    job_ = *job;
    cleanup_.emplace([pid = job_, scheduler = getpid()](bool) { signal_job(pid, scheduler, SIGKILL); });
    loop_.expect(job_, [this](int wait_status) {
      job_ = 0;
      if (!is_stopping_) cleanup_.reset();
      last_run_ = "the last run ended with " + describe_exit(wait_status);
      if (wait_status != 0 && !is_stopping_) report::warning("{} ended with {}", name(), describe_exit(wait_status));
    });
  }

  void on_signal(const ReceivedSignal& signal) {
    if (signal.number == SIGCHLD || signal.number == SIGPIPE) return;
    if (signal.number != SIGTERM && signal.number != SIGINT && signal.number != SIGQUIT) {
      if (job_ != 0) report::check(send_signal(job_, signal.number));
      return;
    }
    is_stopping_ = true;
    timer_watch_.stop();
    if (job_ != 0) stopped_job_ = job_;
    if (stopped_job_ == 0) return;
    for (const int number : {stop_signal_.value_or(signal.number), SIGCONT}) signal_job(stopped_job_, getpid(), number);
  }

  void publish_note() const {
    if (!is_service_) return;
    Strings parts;
    if (job_ != 0) parts.emplace_back("running");
    if (!last_run_.empty()) parts.push_back(last_run_);
    parts.push_back("next at " +
                    format_local_time(std::chrono::round<Seconds>(timetable_.due()), zone_, shows_seconds_));
    const auto dir = open_directory(cwd, dir_name(note_file), Links::refuse);
    const std::string content = text("{} {}\n", getsid(0), join(parts, "; "));
    if (dir) best_effort(replace_file(*dir, std::string(base_name(note_file)), content));
  }

  TimeZone zone_;
  Timetable timetable_;
  bool shows_seconds_;
  Strings command_;
  std::optional<int> stop_signal_;
  const bool is_service_ = exists(cwd, "supervise/control");
  EventLoop loop_;
  Fd timer_;
  /// Waking is enough, since the loop looks at the clocks and sets the timer after every turn.
  Watch timer_watch_{loop_, [] {}};
  pid_t job_ = 0;
  pid_t stopped_job_ = 0;
  /// If we are killed it kills the job, which could otherwise overlap one of the next scheduler's.
  std::optional<CleanupChild> cleanup_;
  std::string last_run_;
  bool has_overrun_ = false;
  bool is_stopping_ = false;
};

}  // namespace

Result<> run_on_schedule(const Schedule& schedule, const Strings& command, std::optional<int> stop_signal) {
  const TimeZone zone =
      schedule.interval != 0s ? local_time_zone().value_or([](Moment) { return 0s; }) : TRY(local_time_zone());
  return Scheduler(schedule, zone, command, stop_signal).run();
}

}  // namespace senary::launch
