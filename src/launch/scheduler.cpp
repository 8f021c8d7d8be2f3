#include "senary/launch/scheduler.hpp"

#include <sys/timerfd.h>
#include <unistd.h>

#include "senary/launch/note_file.hpp"
#include "senary/launch/timetable.hpp"
#include "senary/protocol/notes.hpp"
#include "senary/sys/report.hpp"

namespace senary::launch {
namespace {

ClockReading read_clocks() { return {.wall = wall_now(), .since_boot = since_boot()}; }

class Scheduler {
 public:
  Scheduler(const Schedule& schedule, const TimeZone& zone, const Job& job)
      : zone_(zone), timetable_(schedule, zone, read_clocks()), shows_seconds_(schedule.interval != 0s), runner_(job) {}

  Result<> run() {
    TRY(runner_.open());
    timer_.reset(timerfd_create(CLOCK_REALTIME, TFD_NONBLOCK | TFD_CLOEXEC));
    if (!timer_) return os_error("create a timer");
    TRY(timer_watch_.start(timer_));
    while (!runner_.is_told_to_stop()) {
      TRY(keep_time());
      next_run_.write(text("{}", std::chrono::floor<Millis>(timetable_.due().time_since_epoch()).count()));
      note_.write("next at " + format_local_time(std::chrono::round<Seconds>(timetable_.due()), zone_, shows_seconds_));
      runner_.loop().turn();
    }
    timer_watch_.stop();
    runner_.stop();
    return {};
  }

 private:
  Result<> keep_time() {
    if (timetable_.advance(read_clocks())) {
      // A scheduler that cannot have the service's files, or is no service, keeps only its own runs apart.
      const bool overruns = runner_.claim(now()).failed_with(EBUSY);
      if (!overruns) runner_.start();
      if (!std::exchange(has_overrun_, overruns) && overruns)
        report::warning("{} is still running, so it is not started again until it has ended", runner_.name());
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

  TimeZone zone_;
  Timetable timetable_;
  bool shows_seconds_;
  JobRunner runner_;
  NoteFile note_{note_file, getsid(0)};
  NoteFile next_run_{next_run_file, getsid(0)};
  Fd timer_;
  /// Waking is enough, since the loop looks at the clocks and sets the timer after every turn.
  Watch timer_watch_{runner_.loop(), [] {}};
  bool has_overrun_ = false;
};

}  // namespace

Result<> run_on_schedule(const Schedule& schedule, const std::optional<std::string>& tz, const Job& job) {
  const TimeZone zone =
      schedule.interval != 0s ? time_zone_of(tz).value_or([](Moment) { return 0s; }) : TRY(time_zone_of(tz));
  return Scheduler(schedule, zone, job).run();
}

}  // namespace senary::launch
