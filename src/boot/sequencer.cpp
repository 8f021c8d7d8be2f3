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
#include "senary/rc/process.hpp"
#include "senary/rc/service_directories.hpp"
#include "senary/rc/transition.hpp"
#include "senary/sys/directory.hpp"
#include "senary/sys/report.hpp"

namespace senary::boot {
namespace {

using rc::Direction;

constexpr Millis lock_retry = 1ms;
constexpr Millis stopped_step_interval = 100ms;
/// With thousands of services on a busy machine, the first scan takes longer than a client would wait.
constexpr Millis boot_scan_timeout = 120s;

constexpr const char* stop_policy_verdict =
    "not all services could be brought up, and S6_BEHAVIOUR_IF_STAGE2_FAILS is 2";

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
    if (!std::exchange(stop_requested_, true) && boot_) boot_->interrupt(rc::Interruption::end);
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

  rc::Context make_context() {
    return {.loop = loop_, .live = *live_, .environment = Environment::current(), .caller = -1, .relay = &relay_};
  }

  static bool has_legacy_services() {
    return !list_visible(cwd, definitions::configured_sources().etc + "/services.d").ignoring_error().empty();
  }

  bool is_all_added() const {
    const std::vector<rc::Node>& all = live_->graph().services;
    const auto is_added = [](const rc::Node& node) { return node.definition.is_added; };
    return std::any_of(all.begin(), all.end(), is_added) && !has_legacy_services() &&
           std::all_of(all.begin(), all.end(),
                       [&](const rc::Node& node) { return is_added(node) || node.is_builtin(); });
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
    TRY(tell_scanner("a", boot_scan_timeout));
    if (!stopping()) start_services();
    if (!stop_requested_) conclude_boot();
    live_->unlock();
    live_->unlock_as_s6_rc();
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
    // As on s6-overlay, it runs in the root directory.
    const Fd root = enter_directory(cwd, "/").ignoring_error();
    Strings words = split(hook);
    if (words[0].find('/') != std::string::npos && words[0][0] != '/') words[0].insert(0, "/");
    SpawnRequest request{.arguments = needs_shell ? Strings{"/bin/sh", "-c", hook} : definitions::runnable(words),
                         .directory = root.get()};
    timeline_->begin(rc::hook_step, "");
    const auto started = process.start(
        std::move(request), [&](int wait_status) { code = shell_exit_code(wait_status); },
        relay_.labels == Labels::json ? &relay_ : nullptr, rc::hook_step);
    if (!report::check(started)) code = shell_exit_code(rc::wait_status_of(started.error()));
    wait_until([&] { return code.has_value(); }, "S6_STAGE2_HOOK");
    if (!code) {
      process.terminate(kill_grace());
      while (!code) loop_.turn();
      return;
    }
    timeline_->end(rc::hook_step, *code != 0);
    has_failed_ = *code != 0;
    const bool fatal = *code != 0 && failure_policy() == OnFailure::stop;
    const report::Level level = *code != 0 ? report::Level::warning : report::Level::info;
    report::emit(fatal ? report::Level::fatal : level, text("hook {} exited {}", hook, *code));
    if (fatal) stop_with(*code);
  }

  void start_services() {
    context_.emplace(make_context()).timeline = &*timeline_;
    context_->is_all_added = is_all_added();
    boot_.emplace(*context_, rc::Selection(), Direction::up);
    const Instant deadline = deadline_after(tuning_time("S6_CMD_WAIT_FOR_SERVICES_MAXTIME", 0ms));
    std::string verdict;
    while (!stop_requested_ && (verdict = judge_failures()).empty() && now() < deadline && turn_boot(deadline))
      continue;
    const std::string step = missing_step();
    has_failed_ = has_failed_ || context_->has_unready_services;
    if ((boot_->succeeded() && step.empty()) || stopping()) return;
    has_failed_ = true;
    const bool is_late = verdict.empty() && now() >= deadline;
    if (is_late) {
      report::warning("S6_CMD_WAIT_FOR_SERVICES_MAXTIME has passed; timed out waiting for {}",
                      boot_->over() ? step : boot_->activity());
      boot_->freeze();
    }
    const OnFailure policy = failure_policy();
    if (policy == OnFailure::warn) report::warning("not all services could be brought up; going on");
    if (verdict.empty() && !step.empty() && guards_command()) verdict = step_verdict(step);
    if (policy == OnFailure::stop && (is_late || !boot_->succeeded())) verdict = stop_policy_verdict;
    if (verdict.empty()) return;
    fail_boot(failure(0, "{}", verdict));
    stop_with(is_late && policy == OnFailure::stop ? timed_out : incomplete);
  }

  /// Returns whether the boot goes on. A step that someone has stopped before its success holds CMD up.
  bool turn_boot(Instant deadline) {
    if (!boot_->over()) {
      loop_.turn(deadline);
      return true;
    }
    const std::string step = guards_command() ? missing_step() : "";
    if (step.empty()) return false;
    if (std::exchange(awaited_step_, step) != step)
      report::warning("CMD waits for the step {0}, which has been stopped; senary start {0} runs it", step);
    loop_.turn(std::min<Instant>(deadline, now() + stopped_step_interval));
    if (!stop_requested_) boot_->advance();
    return true;
  }

  /// Whether CMD may run only once every added step of the boot has succeeded.
  bool guards_command() const {
    return !plan_.command.empty() &&
           (trim(tuning_text("S6_BEHAVIOUR_IF_STAGE2_FAILS")).empty() || failure_policy() == OnFailure::stop);
  }

  /// An added step of the boot that has not succeeded, or with `only_doomed` one that is not going to; else empty.
  std::string missing_step(bool only_doomed = false) const {
    const rc::Graph& graph = live_->graph();
    const rc::Selection in_boot = graph.boot_selection();
    for (size_t service = 0; service < in_boot.size(); ++service) {
      const rc::Node& node = graph.services[service];
      // Only a step that was up is given a stop of its own, so one that is stopping, or has been, had succeeded.
      const rc::Record& record = live_->record(service);
      const bool has_succeeded = record.counts_as_up() || record.state == rc::State::stopping ||
                                 (record.state == rc::State::down && record.wait_status == 0);
      if (in_boot[service] && node.definition.is_added && !node.is_longrun() && !has_succeeded &&
          (!only_doomed || boot_->failures().contains(node.name()) || boot_->is_doomed(service)))
        return node.name();
    }
    return "";
  }

  static std::string step_verdict(const std::string& step) {
    return text("the step {} has not succeeded, so CMD is not run (with S6_BEHAVIOUR_IF_STAGE2_FAILS=0 it would be)",
                step);
  }

  /// Why the failures so far stop the container; empty if they do not.
  std::string judge_failures() const {
    if (boot_->failures().empty()) return "";
    if (failure_policy() == OnFailure::stop) return stop_policy_verdict;
    const std::string step = guards_command() ? missing_step(true) : "";
    return step.empty() ? "" : step_verdict(step);
  }

  /// Takes the lock, unless a stop is requested first.
  bool lock(rc::Context& context) {
    while (!context.lock()) {
      if (stop_requested_ && !context.is_shutdown()) return false;
      loop_.turn(now() + lock_retry);
    }
    return true;
  }

  void conclude_boot() {
    if (!lock(*context_)) return;
    for (size_t service = 0; service < live_->graph().services.size(); ++service) {
      const rc::Node& node = live_->graph().services[service];
      const rc::Record& record = live_->record(service);
      has_failed_ = has_failed_ || (node.is_builtin() && record.wait_status.value_or(0) != 0);
      // A stage that was held back and would have had no work is not missed.
      if (node.name() == definitions::builtin::legacy_services && record.owed != rc::Owed::none &&
          node.needed_by.empty() && !has_legacy_services())
        live_->edit(service).owed = rc::Owed::none;
    }
    report::check(live_->renew_digests());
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
      // Until now it stayed in view, since boot scripts look for it there to tell the container's role.
      init::hide_command(plan_.command);
      shares_group_with_command_ = true;
      command_.start(plan_.command, plan_.directory, plan_.console);
      loop_.turn(now());
      // There is no way back to a group that lies outside our PID namespace.
      shares_group_with_command_ = getpgrp() == getpid();
    }
    if (plan_.notify_socket && has_failed_)
      report::warning("SENARY_NOTIFY: the boot has failed, so READY=1 is not sent");
    if (plan_.notify_socket && !has_failed_ && !command_.exit_code())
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
    if (!live_) {
      auto found = rc::Live::open(run_path("s6-rc"));
      if (!found) return;
      live_.emplace(std::move(*found));
    }
    report::check(live_->enrol());
    rc::Context context = make_context();
    context.shutdown_began = began;
    lock(context);
    if (context.locked_out_since != never) {
      report::warning("unable to lock the state of s6-rc; stopping regardless");
      report::check(live_->refresh());
    }
    context.is_all_added = is_all_added();
    // Every other transition sees this, starts nothing further, and ends what it is bringing up.
    const rc::Selection all(live_->graph().services.size(), true);
    request_stops(*live_, all);
    const rc::Transition stop(context, all, Direction::down);
    while (!stop.over()) loop_.turn();
  }

  const init::SequencerPlan& plan_;
  EventLoop loop_;
  MainCommand command_{loop_};
  HangupReload hangup_reload_{loop_};
  /// It is opened before any script can have given the socket to a user.
  const rc::Relay relay_ = rc::Relay::open(false);
  std::optional<rc::TimelineWriter> timeline_;
  std::optional<rc::Live> live_;
  std::optional<rc::Context> context_;
  std::optional<rc::Transition> boot_;
  bool stop_requested_ = false;
  /// Some part of the boot has failed, and the container runs all the same.
  bool has_failed_ = false;
  /// The stopped step that the log has named last.
  std::string awaited_step_;
  bool diverts_signals_ = false;
  bool shares_group_with_command_ = false;
  /// An exit code that could not be written to its file.
  std::optional<int> own_code_;
};

}  // namespace

Result<int> run_sequencer(const init::SequencerPlan& plan) { return Sequencer(plan).run(); }

}  // namespace senary::boot
