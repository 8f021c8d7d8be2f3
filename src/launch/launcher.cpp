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

  /// Which of them was started. Any name that is not a check's counts as `run`.
  std::string kind() const {
    for (const char* check : {"ready-check", "health-check"}) {
      if (base_name(path_) == check + suffix_) return check;
    }
    return "run";
  }

  /// Returns whether the file is a script of the launcher's.
  Result<bool> read(const std::string& file, ServiceSpec& spec) const {
    const std::string path = file == kind() ? path_ : text("{}/{}{}", dir_name(path_), file, suffix_);
    const auto content = TRY(read_spec_script(path));
    const auto parsed = content ? parse_spec_script(*content, file, spec) : Result<>();
    if (!parsed) return within(path, parsed.error());
    return content.has_value();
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

Result<int> run_service(ServiceSpec& spec, const Scripts& scripts) {
  // What needs the service directory, or root's rights there, comes first.
  const auto user = TRY(user_to_become(spec.user));
  Fd notification = spec.uses_sd_notify || !spec.pid_file.empty() ? TRY(take_notification()) : Fd();
  const auto monitor_files = spec.pid_file.empty() ? std::nullopt : std::optional(MonitorFiles::open());
  std::optional<NotifySocket> notify_socket;
  if (spec.uses_sd_notify) notify_socket = TRY(NotifySocket::open(user));
  TRY(scripts.read("ready-check", spec));
  if (has_ready_file(spec)) note_ready_baseline(spec, NoteFile(ready_baseline_file, getpid()));

  Environment environment = TRY(enter_surroundings(spec, user));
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
  Environment environment = TRY(with_container_environment());
  Withheld withheld;
  TRY(load_env_files(environment, withheld, spec.env_files,
                     spec.directory.empty() ? TRY(working_directory()) : spec.directory));
  const auto theirs = withheld.variables.get("TZ");
  if (!theirs) return environment.get("TZ");
  if (!names_zone_by_path(*theirs)) return theirs;
  return failure(EPERM, "another user can change {}, so root does not take a path in TZ from it", withheld.file);
}

/// The scheduler stays root, so that each run reads its secrets anew. The spec is not read again, since only the
/// supervisor knows whether the file can still be trusted.
Result<int> run_jobs(const ServiceSpec& spec) {
  const Schedule schedule = TRY(parse_schedule(spec.schedule));
  // An interval needs the zone only to show the next time.
  const auto tz = schedule.interval != 0s ? zone_of_jobs(spec).ignoring_error() : TRY(zone_of_jobs(spec));
  const SettingsReader settings(cwd);
  const auto stop_signal = static_cast<int>(*read_number(settings, "down-signal").value_or(SIGTERM));
  // A job that is going to be killed is signalled before that.
  const Millis kill_after = duration_or_default(settings, "timeout-kill");
  Environment environment;
  const auto prepare = [&]() -> Result<> {
    environment = TRY(enter_surroundings(spec, TRY(user_to_become(spec.user))));
    return {};
  };
  const Job job{.request = {.arguments = spec.command,
                            .prepare = prepare,
                            .await = [&]() -> Result<> { _exit(run_program(spec, environment)); }},
                .stop_signal = stop_signal,
                .stop_request = stop_signal,
                .grace = kill_after == 0ms ? job_grace : std::min(job_grace, kill_after * 3 / 4),
                .ignores_hangup = true,
                .timeout = spec.timeout};
  TRY(run_on_schedule(schedule, tz, job));
  return 0;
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

Result<int> launch_script(const std::string& path) {
  const Scripts scripts(path);
  const std::string kind = scripts.kind();
  // A service that has a logger sends it both streams.
  if (kind == "run" && exists(cwd, "pipe-to")) dup2(STDOUT_FILENO, STDERR_FILENO);
  ServiceSpec spec;
  if (!TRY(scripts.read(kind, spec))) {
    TRY(inspect(cwd, path));
    return failure(EINVAL, "{} does not start with #!{} launch", path, launcher_path);
  }
  if (kind != "run") {
    TRY(scripts.read("run", spec));
    return run_check(spec, kind == "ready-check" ? Check::ready : Check::health);
  }
  if (!spec.log_dir.empty()) return run_logger(spec);
  return spec.schedule.empty() ? run_service(spec, scripts) : run_jobs(spec);
}

}  // namespace senary::launch
