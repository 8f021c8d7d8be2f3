#include "senary/boot/sequencer.hpp"

#include <unistd.h>

#include "senary/boot/hangup_reload.hpp"
#include "senary/boot/main_command.hpp"
#include "senary/boot/notify.hpp"
#include "senary/client/scan_dir.hpp"
#include "senary/container/boot_state.hpp"
#include "senary/container/originals.hpp"
#include "senary/container/tuning.hpp"
#include "senary/definitions/loading.hpp"
#include "senary/definitions/scripts.hpp"
#include "senary/init/labelled_output.hpp"
#include "senary/rc/process.hpp"
#include "senary/rc/service_directories.hpp"
#include "senary/rc/transition.hpp"
#include "senary/sys/directory.hpp"
#include "senary/sys/report.hpp"

namespace senary::boot {
namespace {

using rc::Direction;

constexpr Millis lock_timeout = 1s;
/// With thousands of services on a busy machine, the first scan takes longer than a client would wait.
constexpr Millis boot_scan_timeout = 120s;

enum BootFailure { incomplete = 1, timed_out = 2 };

class Sequencer {
 public:
  explicit Sequencer(const init::SequencerPlan& plan) : plan_(plan) {}

  Result<int> run() {
    TRY(loop_.open({SIGCHLD, init::shutdown_signal, SIGTERM, SIGINT, SIGQUIT, SIGUSR1, SIGUSR2, SIGPWR, SIGWINCH,
                    init::orphaned_signal},
                   [this](const ReceivedSignal& signal) { on_signal(signal); }));
    if (!plan_.shutdown_only) {
      timeline_.emplace(loop_, plan_.began);
      if (const auto booted = boot(); !booted) stop_with(fail_boot(booted.error()));
      timeline_->complete();
      if (!stopping()) run_command();
    }
    shut_down();
    return own_code_.value_or(0);
  }

 private:
  void on_signal(const ReceivedSignal& signal) {
    if (signal.number == SIGCHLD) return command_.resume_if_suspended();
    if (getppid() != plan_.init) abandon();
    if (signal.number == SIGHUP) {
      if (signal.sender == plan_.init) hangup_reload_.request();
      return;
    }
    const bool is_diverted = signal.number != init::shutdown_signal && command_.running() && diverts_signals_;
    // A signal to init's whole group reaches init too, which passes it on. One to CMD's group is not meant for us.
    if ((is_diverted || shares_group_with_command_) && signal.sender != plan_.init) return;
    if (is_diverted) return command_.signal(signal.number);
    if (signal.number != SIGWINCH) request_stop();
  }

  /// Init has been killed, and the next one will start CMD and the boot's steps again.
  [[noreturn]] void abandon() {
    command_.signal(SIGTERM);
    request_stop();
    _exit(incomplete);
  }

  void request_stop() {
    // This cannot wait for the end of the turn, in which a death could start the next step.
    if (!std::exchange(stop_requested_, true) && boot_) boot_->interrupt(rc::Interruption::shutdown);
  }

  /// Also takes in a request that has yet to be read.
  bool stopping() {
    if (!stop_requested_) loop_.turn(now());
    return stop_requested_;
  }

  void stop_with(int code) {
    request_stop();
    if (!boot_state::set_exit_code(code)) own_code_ = code;
  }

  static int fail_boot(const Error& error) {
    report::emit(report::Level::fatal, error.message + "; stopping the container");
    return incomplete;
  }

  rc::Context make_context(bool shutdown) {
    rc::Context context{.loop = loop_, .live = *live_, .environment = Environment::current(), .shutdown = shutdown};
    context.output_for = output_source(false);
    context.script_output_for = output_source(true);
    context.timeline = shutdown ? nullptr : &*timeline_;
    return context;
  }

  /// A prefix labels only services, and JSON labels the boot's scripts too.
  rc::OutputSource output_source(bool for_scripts) const {
    if (plan_.relay_socket < 0 || (for_scripts && plan_.console[0] < 0)) return {};
    return [this](const std::string& name) { return init::pipes_to_relay(plan_.relay_socket, name); };
  }

  // Boot.

  Result<> boot() {
    // A bad value is named now, while it can still be mended before a stop.
    stop_timeout();
    TRY(await_closing_descriptor());
    if (!stopping()) run_hook();
    if (stopping()) return {};
    const definitions::Sources sources = definitions::configured_sources();
    Fd reading = lock_for_reading(sources);
    rc::Graph graph = TRY(load_graph(sources));
    TRY(TRY(rc::ServiceDirectories::open()).lay_out(graph));
    reading.reset();
    live_.emplace(TRY(rc::Live::create(std::move(graph), Environment::current())));
    TRY(live_->lock(now() + lock_timeout));
    TRY(tell_scanner("a", boot_scan_timeout));
    if (!stopping()) start_services();
    if (!stop_requested_) report::check(live_->renew_digests());
    live_->unlock();
    return {};
  }

  Result<> await_closing_descriptor() {
    const auto number = static_cast<int>(tuning_number("S6_WAIT_FOR_CLOSING_FD", 0));
    if (number < 3) return {};
    if (fcntl(number, F_GETFD) != 0)
      return failure(EBADF, "S6_WAIT_FOR_CLOSING_FD names descriptor {}, which the container was not given", number);
    const Fd gate(number);
    bool closed = false;
    Watch watch(loop_, [&] {
      std::array<char, 256> ignored;
      closed = read_some(gate, ignored) <= 0;
    });
    // What epoll refuses is a plain file, whose end is there already.
    if (watch.start(gate)) wait_until([&] { return closed; }, text("descriptor {} to be closed", number));
    return {};
  }

  template <class Condition>
  void wait_until(Condition done, const std::string& what) {
    Timer reminder(loop_, [&] { report::warning("waiting for {}", what); });
    reminder.set(now() + 2s);
    while (!done() && !stop_requested_) loop_.turn();
  }

  void run_hook() {
    const std::string hook(trim(tuning_text("S6_STAGE2_HOOK")));
    if (hook.empty()) return;
    const bool needs_shell = hook.find_first_of("\"'$&();<>\\`|*?\n") != std::string::npos;
    std::optional<int> code;
    rc::Process process(loop_);
    SpawnRequest request{.arguments =
                             needs_shell ? Strings{"/bin/sh", "-c", hook} : definitions::runnable(split(hook))};
    std::vector<Fd> streams = rc::redirect_output(request, output_source(true), rc::hook_step);
    timeline_->begin(rc::hook_step, "");
    const auto started =
        process.start(std::move(request), [&](int wait_status) { code = shell_exit_code(wait_status); });
    streams.clear();
    if (!report::check(started)) code = shell_exit_code(rc::wait_status_of(started.error()));
    wait_until([&] { return code.has_value(); }, "the hook " + hook);
    if (!code) {
      process.terminate(kill_grace());
      while (!code) loop_.turn();
      return;
    }
    timeline_->end(rc::hook_step, *code != 0);
    const bool fatal = *code != 0 && failure_policy() == OnFailure::stop;
    const report::Level level = *code != 0 ? report::Level::warning : report::Level::info;
    report::emit(fatal ? report::Level::fatal : level, text("hook {} exited {}", hook, *code));
    if (fatal) stop_with(*code);
  }

  void start_services() {
    context_.emplace(make_context(false));
    const rc::Graph& graph = live_->graph();
    boot_.emplace(*context_, graph.boot_selection(), Direction::up);
    const Instant deadline = deadline_after(tuning_time("S6_CMD_WAIT_FOR_SERVICES_MAXTIME", 0ms));
    for (boot_->advance(); !boot_->over() && now() < deadline; boot_->advance()) {
      loop_.turn(deadline);
      if (stop_requested_) return;
    }
    if (boot_->succeeded()) return;
    if (!boot_->over()) {
      report::warning("S6_CMD_WAIT_FOR_SERVICES_MAXTIME has passed; timed out waiting for {}", boot_->activity());
      boot_->freeze();
    }
    for (const size_t service : boot_->held_back()) {
      const bool has_no_work =
          graph.services[service].name() == definitions::builtin::legacy_services &&
          graph.services[service].needed_by.empty() &&
          list_visible(cwd, definitions::configured_sources().etc + "/services.d").ignoring_error().empty();
      if (!has_no_work) live_->set(service, rc::State::missed_by_boot);
    }
    const OnFailure policy = failure_policy();
    if (policy == OnFailure::warn) report::warning("not all services could be brought up; going on");
    if (policy != OnFailure::stop) return;
    fail_boot(failure(0, "not all services could be brought up, and S6_BEHAVIOUR_IF_STAGE2_FAILS is 2"));
    stop_with(boot_->over() ? incomplete : timed_out);
  }

  void run_command() {
    best_effort(boot_state::set_phase(boot_state::Phase::running));
    diverts_signals_ = tuning_number("S6_CMD_RECEIVE_SIGNALS", 0) != 0;
    // What the boot has used is given back first, so that nothing that lasts comes to lie among it.
    if (boot_ && boot_->over()) {
      boot_.reset();
      context_.reset();
      live_->shelve();
      originals::forget_index();
    }
    if (!plan_.command.empty()) {
      shares_group_with_command_ = true;
      command_.start(plan_.command, plan_.directory, plan_.console);
      loop_.turn(now());
      // There is no way back to a group that lies outside our PID namespace.
      shares_group_with_command_ = getpgrp() == getpid();
    }
    if (plan_.notify_socket && !command_.exit_code())
      report::check(notify_ready(*plan_.notify_socket), "SENARY_NOTIFY");
    while (!stop_requested_ && !command_.exit_code()) loop_.turn();
    if (!stop_requested_) stop_with(*command_.exit_code());
  }

  // Shutdown.

  void shut_down() {
    const Instant began = now();
    command_.release_terminal();
    best_effort(boot_state::set_phase(boot_state::Phase::closing));
    // From here on, the scanner keeps nothing that it lets go of.
    report::check(tell_scanner("t"));
    const size_t version = live_ ? live_->version() : 0;
    if (live_) live_->unlock();
    if (!live_ || (!report::check(live_->refresh()) && live_->graph().services.empty())) {
      auto found = rc::Live::open(run_path("s6-rc"));
      if (!found) return;
      live_.emplace(std::move(*found));
    }
    // A worker that gets this during the shutdown starts nothing further, and ends what it is bringing up.
    for (const pid_t worker : live_->workers()) kill(worker, SIGTERM);
    if (const auto locked = live_->lock(now() + lock_timeout); !locked)
      report::warning("{}; stopping regardless", locked.error().message);
    // `senary apply` has replaced the graph, which it does only once the boot's oneshots have ended.
    if (live_->version() != version) boot_.reset();
    rc::Context context = make_context(true);
    context.shutdown_began = began;
    rc::Transition stop(context, rc::Selection(live_->graph().services.size(), true), Direction::down);
    for (stop.advance(); !stop.over(); stop.advance()) loop_.turn();
  }

  const init::SequencerPlan& plan_;
  EventLoop loop_;
  MainCommand command_{loop_};
  HangupReload hangup_reload_{loop_};
  std::optional<rc::TimelineWriter> timeline_;
  std::optional<rc::Live> live_;
  std::optional<rc::Context> context_;
  std::optional<rc::Transition> boot_;
  bool stop_requested_ = false;
  bool diverts_signals_ = false;
  bool shares_group_with_command_ = false;
  /// An exit code that could not be written to its file.
  std::optional<int> own_code_;
};

}  // namespace

Result<int> run_sequencer(const init::SequencerPlan& plan) { return Sequencer(plan).run(); }

}  // namespace senary::boot
