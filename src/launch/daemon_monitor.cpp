#include "senary/launch/daemon_monitor.hpp"

#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <list>

#include "senary/account/acting_as.hpp"
#include "senary/account/group_stop.hpp"
#include "senary/launch/pid_file.hpp"
#include "senary/protocol/notes.hpp"
#include "senary/protocol/service_files.hpp"
#include "senary/sys/cleanup_child.hpp"
#include "senary/sys/directory.hpp"
#include "senary/sys/lock.hpp"
#include "senary/sys/report.hpp"
#include "senary/sys/signals.hpp"
#include "senary/sys/spawn.hpp"

namespace senary::launch {
namespace {

/// A starter that is still there this long after the daemon is known is a wrapper, such as mysqld_safe, and stays.
constexpr Millis starter_patience = 2s;
/// A daemon that a signal has ended seldom has a successor. gunicorn's takes the file within a second.
constexpr Millis patience_after_signal = 1500ms;
/// A service that has been without its daemon for longer than this is unwell.
constexpr Millis successor_time = 1200ms;
/// How long the rest of a daemon has to stop when no stop was asked for, and how long to die of SIGKILL.
constexpr Millis rest_grace = 5s;
constexpr Millis wait_after_kill = 2s;
constexpr Millis quickest_look = 10ms;
/// The end of a daemon that is not our own child sends no signal.
constexpr Millis slowest_look = 250ms;

/// In the cleanup child. The note has the pids that are to die, each with the group that it may lead.
void kill_noted(const std::string& note) {
  std::vector<pid_t> pids;
  for (const auto& word : split(note)) pids.push_back(static_cast<pid_t>(parse_unsigned(word).value_or(0)));
  for (const pid_t pid : pids) {
    for (const pid_t target : {-pid, pid}) best_effort(send_signal(target, SIGKILL));
  }
  for (const pid_t pid : pids) EndingGroup::killed(pid).await(now() + wait_after_kill);
}

/// The "starter" is the program that we start. It may exit, stay as a wrapper, or be the daemon itself.
class Monitor {
 public:
  Monitor(const ServiceSpec& spec, const MonitorFiles& files, Fd notification)
      : program_(spec.command[0]), pid_file_(spec.pid_file), files_(files), notification_(std::move(notification)) {}

  Result<int> run(const Strings& command, const Environment& environment) {
    report::check(pid_file_.remove_if_stale());
    // Unlike sigtimedwait, this leaves the signals blocked, by which `senary reload` knows that they are handled.
    SignalQueue signals = TRY(SignalQueue::open({}));
    starter_ = TRY(spawn({.arguments = command, .options = {.environment = &environment}}));
    for (look(); !is_over(); look()) {
      wait_for(FdView(signals.fd()), POLLIN, next_look());
      if (const auto received = signals.next()) pass_on(received->number);
    }
    auto outcome = conclude();
    stop_the_rest();
    return outcome;
  }

 private:
  void look() {
    // The file comes first, so that a daemon which has ended already is known before it is reaped.
    for (follow_file(); const auto exit = peek_exit(); follow_file()) {
      if (exit->pid == daemon_) lose_daemon(exit->wait_status);
      if (exit->pid == starter_) lose_starter(exit->wait_status);
      wait_for_child(exit->pid);
    }
    if (daemon_ != 0 && !pid_file_.is_ours(daemon_)) lose_daemon(std::nullopt);
    const bool is_absent = is_ready_ && daemon_ == 0 && stop_signal_ == 0 && now() >= changed_at_ + successor_time;
    if (std::exchange(is_absent_, is_absent) != is_absent)
      files_.fault.write(is_absent ? "the daemon has ended, and no successor is in its pid file yet" : "");
    if (daemon_ == 0 || starter_failure_) return;
    const bool has_settled = starter_ == 0 || starter_ == daemon_ || now() >= changed_at_ + starter_patience;
    // MariaDB hangs if it is told to stop just after it has written the file.
    if (has_settled && std::exchange(owes_stop_, false)) tell_daemon(stop_signal_);
    is_ready_ = is_ready_ || has_settled;
    if (is_ready_ && notification_) best_effort(write_all(std::exchange(notification_, {}), "\n", "the notification"));
  }

  void follow_file() {
    const auto named = pid_file_.daemon(program_);
    const bool is_new = named && *named != daemon_ && *named != cleanup_.pid();
    if (is_new) {
      daemon_ = *named;
      has_had_daemon_ = true;
      changed_at_ = now();
      files_.note.write(text("the daemon has pid {}", daemon_));
      // The starter may have had the stop too late to act on it.
      owes_stop_ = stop_signal_ != 0;
    }
    // A daemon may leave our group after it has written the file.
    const pid_t group = daemon_ != 0 ? getpgid(daemon_) : -1;
    const bool is_apart = group > 1 && group != getpgrp();
    if ((is_apart && groups_.insert(group).second) || is_new)
      cleanup_.note(text("{} {}", daemon_, is_apart ? group : 0));
  }

  void lose_daemon(std::optional<int> wait_status) {
    const bool was_starter = std::exchange(daemon_, 0) == starter_;
    daemon_status_ = wait_status;
    changed_at_ = now();
    // The stop signal is the daemon's own, and a shell might not die of it.
    if (stop_signal_ != 0 && !was_starter) tell_starter(SIGTERM);
    give_up_at_ = now() + (wait_status && WIFSIGNALED(*wait_status) ? patience_after_signal : pid_file_patience);
  }

  void lose_starter(int wait_status) {
    starter_ = 0;
    if (wait_status != 0 && !is_ready_ && stop_signal_ == 0) starter_failure_ = wait_status;
    if (has_had_daemon_) return;
    changed_at_ = now();
    give_up_at_ = now() + pid_file_patience;
  }

  std::vector<ProcessInfo> descendants() const {
    auto found = descendants_among(list_processes().ignoring_error());
    std::erase_if(found, [&](const ProcessInfo& one) { return one.inert || one.pid == cleanup_.pid(); });
    return found;
  }

  bool is_over() {
    if (starter_failure_) return true;
    if (daemon_ != 0) return false;
    // A wrapper that ignores the stop may still start its daemon, or start it again.
    if (stop_signal_ != 0) return starter_ == 0;
    if (give_up_at_ == never || (now() < give_up_at_ && (!pid_file_.adopts_orphans() || !descendants().empty())))
      return false;
    // A daemon may have written the file and ended since the last look.
    look();
    return daemon_ == 0;
  }

  Instant next_look() const {
    if (is_ready_ && daemon_ != 0 && !owes_stop_) return has_child(daemon_) ? never : now() + slowest_look;
    return now() + std::clamp<Duration>((now() - changed_at_) / 8, quickest_look, slowest_look);
  }

  void tell_daemon(int signal) {
    if (const auto sent = send_signal(daemon_, signal); !sent.failed_with(ESRCH)) report::check(sent);
  }

  void pass_on(int signal) {
    if (signal == 0 || signal == SIGCHLD || signal == SIGPIPE) return;
    look();
    if (signal == files_.stop_signal || signal == SIGTERM) stop_signal_ = signal;
    const pid_t target = daemon_ != 0 ? daemon_ : starter_;
    if (target != 0 && signal == files_.reload_signal && signal != stop_signal_ && !handles_signal(target, signal))
      return report::warning("pid {} has no handler for {}, so it is not reloaded", target, signal_name(signal));
    return daemon_ != 0 ? tell_daemon(signal) : tell_starter(signal);
  }

  void tell_starter(int signal) const {
    if (starter_ != 0) best_effort(send_signal(starter_, signal));
  }

  Result<int> conclude() const {
    if (starter_failure_ && daemon_status_ != starter_failure_) {
      report::error(failure(0, "{} ended with {}", program_, describe_exit(*starter_failure_)));
      return shell_exit_code(*starter_failure_);
    }
    if (daemon_status_) return shell_exit_code(*daemon_status_);
    if (stop_signal_ != 0) return 0;
    if (has_had_daemon_) return failure(ECHILD, "the daemon has ended, and another process took its exit code");
    // It is not ENOENT, which would pass for a program that was not found.
    return failure(ESRCH, "{}", pid_file_.daemon(program_).error().message);
  }

  /// What is in our own group is left to the supervisor. What has left a daemon's group, such as a session of sshd,
  /// lives on. If there has never been a daemon that worked, nothing may.
  void stop_the_rest() {
    std::set<pid_t> groups;
    for (const ProcessInfo& one : descendants()) {
      if (one.group != getpgrp() && (!is_ready_ || groups_.contains(one.group))) groups.insert(one.group);
    }
    std::list<GroupStop> stops;
    Strings note;
    for (const pid_t group : groups) {
      stops.emplace_back(group, files_.stop_signal);
      note.push_back(text("{}", group));
    }
    cleanup_.note(join(note, " "));
    const Instant kill_at = stop_signal_ != 0 ? never : now() + rest_grace;
    while (!stops.empty()) {
      take_signal({SIGCHLD}, stops.front().next_look());
      while (const auto exit = peek_exit()) wait_for_child(exit->pid);
      stops.remove_if([&](GroupStop& stop) {
        if (now() >= kill_at && stop.killed_at() == never) report::check(stop.kill());
        return stop.advance() || now() - wait_after_kill >= kill_at;
      });
    }
  }

  const std::string& program_;
  PidFile pid_file_;
  const MonitorFiles& files_;
  Fd notification_;
  CleanupChild cleanup_{kill_noted};
  /// These two are 0 while there is no such process.
  pid_t starter_ = 0;
  pid_t daemon_ = 0;
  /// The process groups that the daemon and its predecessors have been in, apart from ours.
  std::set<pid_t> groups_;
  std::optional<int> starter_failure_;
  std::optional<int> daemon_status_;
  bool has_had_daemon_ = false;
  bool is_ready_ = false;
  bool is_absent_ = false;
  /// The signal by which we have been told to stop, if we have.
  int stop_signal_ = 0;
  /// The daemon has appeared since then, and has yet to be told.
  bool owes_stop_ = false;
  Instant changed_at_ = now();
  /// While there is no daemon: when one is no longer expected.
  Instant give_up_at_ = never;
};

}  // namespace

MonitorFiles MonitorFiles::open() {
  Fd turn = open_directory(cwd, "supervise").ignoring_error();
  if (turn) best_effort(lock_directory(turn, now() + wait_after_kill, "supervise"));
  const auto stop_signal = read_number(SettingsReader(cwd), "down-signal").value_or(SIGTERM);
  const auto reload_signal = read_number(SettingsReader(cwd), "reload-signal").value_or(SIGHUP);
  return {.stop_signal = static_cast<int>(*stop_signal),
          .reload_signal = static_cast<int>(*reload_signal),
          .note = NoteFile(note_file, getpid()),
          .fault = NoteFile(fault_file, getpid()),
          .turn = std::move(turn)};
}

Result<int> monitor_daemon(const ServiceSpec& spec, const Environment& environment, const MonitorFiles& files,
                           Fd notification) {
  block_all_signals();
  return Monitor(spec, files, std::move(notification)).run(spec.command, environment);
}

}  // namespace senary::launch
