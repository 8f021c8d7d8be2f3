#include "senary/launch/job_runner.hpp"

#include <unistd.h>

#include <set>

#include "senary/account/acting_as.hpp"
#include "senary/launch/time_limit.hpp"
#include "senary/protocol/events.hpp"
#include "senary/protocol/settings.hpp"
#include "senary/sys/directory.hpp"
#include "senary/sys/lock.hpp"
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

}  // namespace

Result<> JobRunner::open() {
  return loop_.open({SIGCHLD, SIGTERM, SIGINT, SIGQUIT, SIGHUP, SIGUSR1, SIGUSR2, SIGPIPE, job_.stop_request},
                    [this](const ReceivedSignal& signal) { on_signal(signal.number); });
}

std::string JobRunner::name() const {
  return is_service_ ? std::string(base_name(real_path(".").ignoring_error())) : job_.request.arguments[0];
}

Result<> JobRunner::claim(Instant deadline) {
  if (is_running()) return failure(EBUSY, "it is running");
  const Fd dir = TRY(enter_directory(cwd, dir_name(job_file), Links::refuse));
  Fd file = TRY(open_regular(dir, std::string(base_name(job_file)), O_RDWR | O_CREAT, Links::refuse, 0644));
  if (TRY(inspect(file)).st_nlink != 1) return failure(EMLINK, "{} has a second hard link", job_file);
  TRY(lock_for_process(file, LockKind::exclusive, deadline, job_file));
  record_ = unpack_job_record(read_all(file, largest_setting, job_file).ignoring_error());
  file_ = std::move(file);
  return {};
}

void JobRunner::start() {
  const Instant began = now();
  SpawnRequest request = job_.request;
  if (request.grouping == Grouping::inherited) request.grouping = Grouping::own_group;
  const auto job = spawn(request);
  record_.pid = run_ = job ? *job : 0;
  if (!report::check(job))
    return end(exec_failure_code(job.error().code), "could not start: " + job.error().message.substr(0, 500));
  cleanup_.emplace([pid = run_, runner = getpid()](const std::string& /*note*/) { signal_job(pid, runner, SIGKILL); });
  publish(event::job_started);
  loop_.expect(run_, [this, limit = deadline_after(job_.timeout.value_or(0ms), began)](int wait_status) {
    run_ = 0;
    if (stop_signal_ == 0) cleanup_.reset();
    const bool has_timed_out = now() >= limit && shell_exit_code(wait_status) == timed_out_code;
    if (wait_status != 0 && stopped_run_ == 0 && !has_timed_out)
      report::warning("{} ended with {}", name(), describe_exit(wait_status));
    end(shell_exit_code(wait_status), has_timed_out ? "timed out" : "ended with " + describe_exit(wait_status));
  });
}

void JobRunner::end(int code, std::string outcome) {
  record_.last_exit = code;
  record_.outcome = std::move(outcome);
  if (code == 0) record_.last_success = wall_now();
  publish(event::job_ended);
  // After a stop, what the job has started is still to be awaited.
  if (stop_signal_ == 0) file_.reset();
}

void JobRunner::publish(char letter) const {
  const std::string content = pack_job_record(record_);
  if (!file_ || pwrite(file_.get(), content.data(), content.size(), 0) < 0) return;
  [[maybe_unused]] const int cut = ftruncate(file_.get(), static_cast<off_t>(content.size()));
  if (const auto listeners = open_directory(cwd, "event", Links::refuse))
    best_effort(notify_listeners(*listeners, {&letter, 1}));
}

void JobRunner::stop() {
  const pid_t group = run_;
  if (group == 0) return;
  for (const Instant deadline = now() + job_.grace; run_ != 0 && now() < deadline;) loop_.turn(deadline);
  stopped_run_ = group;
  pass_stop_on();
  while (run_ != 0) loop_.turn();
  // A shell dies of the signal at once, while the programs that it has started may need time.
  for (std::set<pid_t> groups; !(groups = groups_of(group, getpid())).empty();) {
    for (EndingGroup rest(*groups.begin()); !rest.has_ended();) loop_.turn(rest.next_look());
  }
}

void JobRunner::pass_stop_on() const {
  for (const int number : {job_.stop_signal.value_or(stop_signal_), SIGCONT})
    signal_job(stopped_run_, getpid(), number);
}

void JobRunner::on_signal(int number) {
  if (number == SIGTERM || number == SIGINT || number == SIGQUIT || number == job_.stop_request) {
    stop_signal_ = number;
    if (stopped_run_ != 0) pass_stop_on();
  } else if (run_ != 0 && number != SIGCHLD && number != SIGPIPE && !(number == SIGHUP && job_.ignores_hangup)) {
    report::check(send_signal(run_, number));
  }
}

Result<int> run_job_now(const Job& job) {
  JobRunner runner(job);
  auto claimed = runner.claim(now());
  if (claimed.failed_with(EBUSY)) {
    report::info("waiting for the run that is under way");
    claimed = runner.claim(never);
  }
  if (claimed.failed_with(EACCES)) return failure(EACCES, "only the user that /init runs as can run a job by hand");
  TRY(claimed);
  TRY(runner.open());
  runner.start();
  while (runner.is_running() && !runner.is_told_to_stop()) runner.loop().turn();
  runner.stop();
  return runner.last_exit().value_or(1);
}

}  // namespace senary::launch
