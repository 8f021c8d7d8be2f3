#include "senary/init/init.hpp"

#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>

#include "senary/container/boot_state.hpp"
#include "senary/container/originals.hpp"
#include "senary/container/tuning.hpp"
#include "senary/init/catch_all.hpp"
#include "senary/init/relayed_output.hpp"
#include "senary/init/run_directory_setup.hpp"
#include "senary/init/sweep.hpp"
#include "senary/supervisor/engine.hpp"
#include "senary/supervisor/scanner.hpp"
#include "senary/sys/directory.hpp"
#include "senary/sys/processes.hpp"
#include "senary/sys/report.hpp"

namespace senary::init {
namespace {

constexpr int internal_failure = 111;
constexpr int most_replacement_sequencers = 3;
constexpr Millis wait_after_kill = 1s;
constexpr Millis slow_reader_timeout = 55s;
constexpr Millis message_timeout = 100ms;

/// Where senary's links are: /command, unless the tree is installed elsewhere.
std::string command_directory() {
  std::string own = dir_name(own_executable());
  return base_name(own) == "command" ? own : "/command";
}

/// This process's variables, with PATH completed and the state directory made absolute.
Environment container_environment_now() {
  Environment container = Environment::current();
  std::string path = container.get("PATH").value_or("");
  for (const std::string& needed : Strings{"/bin", "/usr/bin", command_directory()}) {
    const Strings present = split(path, ":");
    if (std::find(present.begin(), present.end(), needed) == present.end())
      path = path.empty() ? needed : text("{}:{}", needed, path);
  }
  container.set("PATH", path);
  if (const std::string state(variable("SENARY_RUN_DIR")); !state.empty() && state[0] != '/') {
    container.set("SENARY_RUN_DIR", text("{}/{}", real_path(".").value_or(""), state));
  }
  return container;
}

Environment environment_for_children(const Environment& container) {
  if (keeps_environment()) return container;
  Environment children;
  for (const char* name : {"PATH", "SENARY_RUN_DIR"}) {
    if (const auto value = container.get(name)) children.set(name, *value);
  }
  return children;
}

using Sequence = Result<int> (*)(const SequencerPlan& plan);

class Init {
 public:
  Init(const Strings& command, Sequence sequence) : plan_{.command = command, .init = getpid()}, sequence_(sequence) {}

  Result<int> run() {
    TRY(set_up());
    while (!sequence_over_) turn();
    sweep();
    // Unless someone is waiting for the container to stop, a slow reader of its log gets more time.
    relayed_output_.close();
    for (const Instant limit = now() + slow_reader_timeout;
         relayed_output_.pid() != 0 && !is_signalled_ && now() < limit;)
      turn(limit);
    relayed_output_.stop();
    catch_all_.stop();
    if (tuning_number("S6_SYNC_DISKS", 0) != 0) sync();
    const int recorded = boot_state::exit_code().value_or(0);
    return recorded != 0 ? recorded : unrecorded_code_;
  }

 private:
  Result<> set_up() {
    TRY(prepare_to_supervise());
    // The name by which programs recognise a container that runs under s6.
    prctl(PR_SET_NAME, "s6-svscan", 0, 0, 0);
    if (getpid() != 1 && prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) != 0)
      report::warning("{}; orphans will not be stopped at the end", os_error("become a subreaper").message);
    working_directory_ = enter_directory(cwd, ".").ignoring_error();
    if (working_directory_) plan_.directory = working_directory_.get();

    Environment container = container_environment_now();
    if (is_true(variable("SENARY_NOTIFY"))) {
      plan_.notify_socket = variable("NOTIFY_SOCKET");
      // A service that found the socket would announce its own readiness as the container's.
      container.unset("NOTIFY_SOCKET");
    }
    if (const auto state = container.get("SENARY_RUN_DIR")) setenv("SENARY_RUN_DIR", state->c_str(), 1);
    report::set_verbosity(static_cast<unsigned>(parse_unsigned(variable("S6_VERBOSITY")).value_or(2)));
    TRY(loop_.open({SIGCHLD, SIGALRM, SIGABRT, SIGHUP, SIGINT, SIGTERM, SIGQUIT, SIGUSR1, SIGUSR2, SIGPWR, SIGWINCH,
                    halt_signal, poweroff_signal},
                   [this](const ReceivedSignal& signal) { on_signal(signal.number); }));
    const Fd run_lock = TRY(claim_run_directory(command_directory()));
    if (getpid() != 1) stop_earlier_services();
    TRY(populate_run_directory(run_lock, container, plan_.command));
    environment_for_children(container).install();
    report::set_verbosity(tuning_number("S6_VERBOSITY", 2));

    TRY(scanner_.open(run_path("service")));
    flock(run_lock.get(), LOCK_UN);
    TRY(catch_all_.start());
    report::check(relayed_output_.open());
    plan_.console = relayed_output_.console();
    if (const auto started = start_sequencer(); !started) {
      relayed_output_.stop();
      catch_all_.stop();
      return started;
    }
    hide_command(plan_.command);
    // Input belongs to CMD and the boot scripts, and so does the descriptor that the boot may wait on.
    dup2(open_at(cwd, "/dev/null", O_RDONLY).ignoring_error().get(), STDIN_FILENO);
    if (const auto gate = static_cast<int>(tuning_number("S6_WAIT_FOR_CLOSING_FD", 0)); gate >= 3)
      fcntl(gate, F_SETFD, FD_CLOEXEC);
    return {};
  }

  /// An earlier /init that was killed has left its services running, and this boot would start them a second time.
  void stop_earlier_services() {
    const auto scan_dir = enter_directory(cwd, run_path("service"), Links::refuse);
    if (!scan_dir || !exists(*scan_dir, ".s6-svscan")) return;
    // The originals went with that /init, so a user may have changed any script. This mode makes the scanner judge
    // them.
    best_effort(set_mode(*scan_dir, 0775, "the scan directory"));
    // This loop leaves all other signals pending for the boot.
    EventLoop loop;
    Scanner old(loop, {.run_as_owner = true, .may_be_survived = true},
                {.stop_requested = [](char) {}, .critical_exit = [](const std::string&, int) {}});
    if (!loop.open({SIGCHLD}, [](const ReceivedSignal&) {}) || !old.open(run_path("service"))) return;
    old.control("a");
    for (const auto how : {ScannedService::Exit::orderly, ScannedService::Exit::deleted}) {
      old.retire_all(how);
      if (how == ScannedService::Exit::orderly && !old.only_catch_all_left())
        report::warning("an earlier /init has left services running; stopping them first");
      const Instant deadline = now() + (how == ScannedService::Exit::orderly ? kill_grace() : 2 * wait_after_kill);
      while (!old.empty() && now() < deadline) loop.turn(deadline);
    }
    if (fchdir(plan_.directory) != 0) report::warning("{}", os_error("return to the working directory").message);
  }

  void turn(Instant deadline = never) {
    loop_.turn(deadline);
    scanner_.collect();
  }

  Result<> start_sequencer() {
    const pid_t pid = fork();
    if (pid < 0) return os_error("start the boot and shutdown sequence");
    if (pid == 0) become_sequencer();
    sequencer_ = pid;
    if (!plan_.shutdown_only) command_group_ = pid;
    loop_.expect(pid, [this](int wait_status) { sequencer_ended(wait_status); });
    return {};
  }

  [[noreturn]] void become_sequencer() {
    prctl(PR_SET_NAME, "senary-init", 0, 0, 0);
    prctl(PR_SET_PDEATHSIG, orphaned_signal, 0, 0, 0);
    if (getppid() != plan_.init) _exit(internal_failure);
    forget_descriptor_staging();
    close_private_descriptors(std::array{plan_.directory, plan_.console[0], plan_.console[1], originals::descriptor()});
    report::never_block(message_timeout);
    const auto code = sequence_(plan_);
    if (!code) report::error(code.error());
    _exit(code ? *code : internal_failure);
  }

  void sequencer_ended(int wait_status) {
    sequencer_ = 0;
    // One that has run out of memory has said so, and has left the services running.
    if (WIFEXITED(wait_status) && WEXITSTATUS(wait_status) != internal_failure) {
      if (WEXITSTATUS(wait_status) != 0) unrecorded_code_ = WEXITSTATUS(wait_status);
      sequence_over_ = true;
      return;
    }
    report::error(failure(0, "the boot and shutdown sequence has ended with {}; stopping the container",
                          describe_exit(wait_status)));
    if (!scanner_.closing()) unrecorded_code_ = internal_failure;
    scanner_.close();
    plan_.shutdown_only = true;
    // Fork the replacement on the next turn. The dead sequencer is not reaped yet, so fork could hit the pid limit.
    replacement_timer_.set(now());
  }

  void replace_sequencer() {
    sequence_over_ = ++replacements_ > most_replacement_sequencers || !report::check(start_sequencer());
  }

  void request_shutdown() {
    scanner_.close();
    if (sequencer_ != 0) kill(sequencer_, shutdown_signal);
  }

  void on_signal(int signal) {
    if (signal == SIGCHLD) return;
    if (signal == SIGALRM || signal == SIGABRT) return scanner_.control(signal == SIGALRM ? "a" : "b");
    is_signalled_ = is_signalled_ || (signal != SIGHUP && signal != SIGWINCH);
    if (signal == halt_signal || signal == poweroff_signal) return request_shutdown();
    if (scanner_.run_signal_script(signal)) return;
    if (signal == SIGHUP) scanner_.control("h");
    // The sequencer knows whether CMD is to have it.
    if (sequencer_ != 0) kill(sequencer_, signal);
  }

  void on_critical_exit(const std::string& service, int code) {
    if (scanner_.closing()) return;
    report::error(failure(0, "critical service {} has ended with code {}; stopping the container", service, code));
    if (!boot_state::set_exit_code(code)) unrecorded_code_ = code;
    request_shutdown();
  }

  void sweep() {
    scanner_.retire_all(ScannedService::Exit::orderly);
    scanner_.retire_catch_all(ScannedService::Exit::immediate);
    everyone().signal(SIGTERM);
    if (!list_processes()) {
      // Only the end of all our children can now tell that the rest are gone, so the helpers must end with them.
      relayed_output_.close();
      catch_all_.close();
    }
    if (await_everyone(kill_grace(), true)) return;
    report::warning("S6_KILL_GRACETIME has passed; killing {}", describe(everyone().remaining()));
    scanner_.abandon_all();
    everyone().signal(SIGKILL);
    await_everyone(wait_after_kill, false);
  }

  Sweep everyone() const { return Sweep({catch_all_.pid(), relayed_output_.pid()}, command_group_); }

  static std::string describe(const std::vector<ProcessInfo>& processes) {
    Strings names;
    for (const auto& process : std::span(processes).first(std::min<size_t>(processes.size(), 8))) {
      names.push_back(process.pid != 0 ? text("{} (pid {})", process.name, process.pid) : "the remaining processes");
    }
    return join(names, ", ") +
           (processes.size() > names.size() ? text(" and {} more", processes.size() - names.size()) : "");
  }

  /// Processes of `docker exec` are not our children, so their end sends no signal and has to be looked for.
  bool await_everyone(Millis timeout, bool announce) {
    const Instant began = now();
    for (turn(began);; turn(now() + std::clamp<Duration>((now() - began) / 8, 1ms, 20ms))) {
      const auto remaining = everyone().remaining();
      const Duration waited = now() - began;
      if (remaining.empty() && (scanner_.empty() || waited >= timeout)) return true;
      if (waited >= timeout) return false;
      if (waited >= 1s && !remaining.empty() && std::exchange(announce, false))
        report::warning("waiting for {} to exit", describe(remaining));
    }
  }

  SequencerPlan plan_;
  Sequence sequence_;
  Fd working_directory_;
  EventLoop loop_;
  Scanner scanner_{
      loop_,
      {.run_as_owner = true, .control_directory_mode = 0755, .may_be_survived = getpid() != 1, .reports_deaths = true},
      {.stop_requested = [this](char /*letter*/) { request_shutdown(); },
       .critical_exit = [this](const std::string& service, int code) { on_critical_exit(service, code); },
       .connect_output =
           [this](const Service& service, Launch& launch, bool has_log) {
             relayed_output_.connect(service.name(), service.settings(), launch, has_log);
           }}};
  RelayedOutput relayed_output_{loop_};
  CatchAll catch_all_{loop_};
  Timer replacement_timer_{loop_, [this] { replace_sequencer(); }};
  pid_t sequencer_ = 0;
  /// CMD runs in the first sequencer's process group.
  pid_t command_group_ = 0;
  int replacements_ = 0;
  bool sequence_over_ = false;
  bool is_signalled_ = false;
  /// The exit code if its file says 0: one that could not be written, or that of a boot cut short.
  int unrecorded_code_ = 0;
};

}  // namespace

void hide_command(const Strings& command) {
  if (!command.empty()) set_own_arguments({"/init"});
}

Result<int> run_init(const Strings& command, Sequence sequence) { return Init(command, sequence).run(); }

}  // namespace senary::init
