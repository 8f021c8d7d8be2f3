#include "senary/launch/launcher.hpp"

#include <unistd.h>

#include "senary/container/run_directory.hpp"
#include "senary/launch/checks.hpp"
#include "senary/launch/daemon_monitor.hpp"
#include "senary/launch/instances.hpp"
#include "senary/launch/note_file.hpp"
#include "senary/launch/notify_socket.hpp"
#include "senary/launch/scheduler.hpp"
#include "senary/launch/secrets.hpp"
#include "senary/launch/spec_script.hpp"
#include "senary/launch/surroundings.hpp"
#include "senary/launch/time_limit.hpp"
#include "senary/launch/time_zone.hpp"
#include "senary/log/lines.hpp"
#include "senary/log/logger.hpp"
#include "senary/protocol/control.hpp"
#include "senary/protocol/notes.hpp"
#include "senary/protocol/service_files.hpp"
#include "senary/sys/report.hpp"

namespace senary::launch {
namespace {

constexpr Millis job_grace = 3s;

/// The scripts of one service. Those of a copy with `instances` all have a suffix.
class Scripts {
 public:
  explicit Scripts(const std::string& path)
      : path_(path), suffix_(path.ends_with(instance_script_suffix) ? instance_script_suffix : "") {}

  /// Which of them was started. Any other name counts as `run`.
  std::string kind() const {
    for (const char* script : {"ready-check", "health-check", "finish"}) {
      if (base_name(path_) == script + suffix_) return script;
    }
    return "run";
  }

  /// Returns whether the file is a script of the launcher's.
  Result<bool> read(const std::string& file, ServiceSpec& spec) const {
    return load_spec_script(file == kind() ? path_ : text("{}/{}{}", dir_name(path_), file, suffix_), file, spec);
  }

 private:
  const std::string& path_;
  std::string suffix_;
};

/// Says why a program could not be started, and gives the code that a shell would.
int exit_code_of(const Result<int>& outcome) {
  if (outcome) return *outcome;
  report::emit(report::Level::fatal, outcome.error().message);
  return outcome.failed_with(ESRCH) || outcome.failed_with(ECHILD) ? 1 : exec_failure_code(outcome.error().code);
}

int run_program(const ServiceSpec& spec, const Environment& environment) {
  if (spec.timeout > 0ms) return exit_code_of(run_with_time_limit(spec.command, environment, *spec.timeout));
  return exit_code_of(exec_program(spec.command, &environment));
}

/// Takes the descriptor of `notification-fd` away from the program.
Result<Fd> take_notification() {
  const auto number = TRY(SettingsReader(cwd).descriptor("notification-fd"));
  return number && fcntl(*number, F_SETFD, FD_CLOEXEC) == 0 ? Fd(*number) : Fd();
}

Result<int> run_service(const ServiceSpec& spec) {
  // What needs the service directory, or root's rights there, comes first.
  const auto user = TRY(user_to_become(spec.user));
  Fd notification = spec.uses_sd_notify || !spec.pid_file.empty() ? TRY(take_notification()) : Fd();
  const auto monitor_files = spec.pid_file.empty() ? std::nullopt : std::optional(MonitorFiles::open());
  std::optional<NotifySocket> notify_socket;
  if (spec.uses_sd_notify) notify_socket = TRY(NotifySocket::open(user));
  const auto baseline = has_ready_file(spec) ? std::optional(NoteFile(ready_baseline_file, getpid())) : std::nullopt;

  Environment environment = TRY(enter_surroundings(spec, user));
  if (baseline) note_ready_baseline(spec, *baseline);
  if (notify_socket) {
    environment.set("NOTIFY_SOCKET", notify_socket->path);
    TRY(notify_socket->listen(std::exchange(notification, {})));
    notify_socket.reset();
  }
  if (!monitor_files) return run_program(spec, environment);
  return exit_code_of(monitor_daemon(spec, environment, *monitor_files, std::move(notification)));
}

/// The TZ that a job would get now. From a user's file, root takes only the name of a zone or a rule.
Result<std::optional<std::string>> zone_of_jobs(const ServiceSpec& spec) {
  Withheld all;
  const auto trusted = TRY(option_variables(spec, &all)).get("TZ");
  const auto zone = all.variables.get("TZ");
  if (zone == trusted || !zone || !names_zone_by_path(*zone)) return zone;
  return failure(EPERM, "another user can change {}, so root does not take a path in TZ from it", all.file);
}

/// Whoever runs it stays root, so that each run reads its variables and secrets anew. `environment` is for the run.
Job job_of(const ServiceSpec& written, Environment& environment) {
  const SettingsReader settings(cwd);
  const auto stop_signal = static_cast<int>(*read_number(settings, "down-signal").value_or(SIGTERM));
  // A job that is going to be killed is signalled before that.
  const Millis kill_after = duration_or_default(settings, "timeout-kill");
  const auto prepare = [&]() -> Result<> {
    const ServiceSpec spec = TRY(resolve(written));
    environment = TRY(enter_surroundings(spec, TRY(user_to_become(spec.user))));
    return {};
  };
  return {.request = {.arguments = written.command,
                      .prepare = prepare,
                      .await = [&]() -> Result<> { _exit(run_program(written, environment)); }},
          .stop_signal = stop_signal,
          .stop_request = stop_signal,
          .grace = kill_after == 0ms ? job_grace : std::min(job_grace, kill_after * 3 / 4),
          .ignores_hangup = true,
          .timeout = written.timeout};
}

/// The spec is not read again, since only the supervisor knows whether the file can still be trusted.
Result<int> run_jobs(const ServiceSpec& written) {
  const ServiceSpec spec = TRY(resolve(written));
  TRY(check_variables(spec));
  const Schedule schedule = TRY(parse_schedule(spec.schedule));
  // An interval needs the zone only to show the next time.
  const auto tz = schedule.interval != 0s ? zone_of_jobs(spec).ignoring_error() : TRY(zone_of_jobs(spec));
  Environment environment;
  TRY(run_on_schedule(schedule, tz, job_of(written, environment)));
  return 0;
}

/// The exit code of `finish`, which the supervisor has told how `run` ended.
int judge_end(const ServiceSpec& spec, bool has_succeeded) {
  constexpr int stay_down = 125;
  if (spec.restart.empty() || (spec.restart == "on-failure" && !has_succeeded)) return 0;
  // A critical service that is given up on stops the container, unless it is no longer wanted by then.
  if (has_succeeded && SettingsReader(cwd).flag("flag-critical")) {
    const Fd control = open_fifo(cwd, "supervise/control", O_WRONLY).ignoring_error();
    if (write_all(control, "O", "control")) wait_until_read(control, now() + 1s);
  }
  return stay_down;
}

Result<int> run_logger(const ServiceSpec& spec) {
  TRY(with_container_environment()).install();
  const NoteFile fault(fault_file, getpid());
  // This takes the room for a note, which may be on the disk that fills up.
  fault.write("");
  TRY(prepare_log_directory(spec.log_dir, spec.user));
  const auto on_trouble = [&](const std::string& trouble) {
    fault.write(trouble.empty() ? "" : trouble + "; what writes to this log comes to block");
  };
  const log::Script script = TRY(log::parse_script({"n20", "s1000000", "r250", "T", spec.log_dir}));
  TRY(log::run_logger(
      script,
      {.blocking = true, .line_limit = log::longest_line, .shows_partial_lines = true, .on_trouble = on_trouble}));
  return 0;
}

}  // namespace

Result<int> launch_script(const std::string& path, const Strings& arguments) {
  const Scripts scripts(path);
  const std::string kind = scripts.kind();
  // A service that has a logger sends it both streams.
  if (kind == "run" && exists(cwd, "pipe-to")) dup2(STDOUT_FILENO, STDERR_FILENO);
  ServiceSpec spec;
  if (!TRY(scripts.read(kind, spec))) {
    TRY(inspect(cwd, path));
    return failure(EINVAL, "{} does not start with #!{} launch", path, launcher_path);
  }
  if (kind == "finish") return judge_end(spec, !arguments.empty() && arguments[0] == "0");
  if (kind != "run") {
    TRY(scripts.read("run", spec));
    return run_check(spec, kind == "ready-check" ? Check::ready : Check::health);
  }
  if (!spec.log_dir.empty()) return run_logger(TRY(resolve(spec)));
  if (!spec.schedule.empty()) return run_jobs(spec);
  // A variable that a check lacks stops the start too.
  for (const char* check : {"ready-check", "health-check"}) TRY(scripts.read(check, spec));
  return run_service(TRY(resolve(spec)));
}

Result<int> launch_in_place(const ServiceSpec& written, const Strings& command) {
  ServiceSpec spec = TRY(resolve(written));
  spec.command = command;
  Environment environment = TRY(enter_surroundings(spec, TRY(user_to_become(spec.user))));
  if (!variable("TERM").empty()) environment.set("TERM", std::string(variable("TERM")));
  return exit_code_of(exec_program(command, &environment));
}

Result<int> launch_job_now(const ServiceSpec& spec) {
  const Fd no_input = TRY(open_at(cwd, "/dev/null", O_RDONLY));
  Environment environment;
  Job job = job_of(spec, environment);
  job.request.redirections = {{no_input.get(), STDIN_FILENO}};
  // The job's user gets no hold on the caller's terminal.
  job.request.grouping = Grouping::own_session;
  job.grace = 0ms;
  return run_job_now(job);
}

}  // namespace senary::launch
