// The jobs for the oneshots and longruns that an image defines.
#include "senary/container/run_as.hpp"
#include "senary/container/tuning.hpp"
#include "senary/definitions/added_service.hpp"
#include "senary/definitions/scripts.hpp"
#include "senary/rc/job.hpp"
#include "senary/rc/overtaking.hpp"
#include "senary/rc/process.hpp"
#include "senary/sys/directory.hpp"
#include "senary/sys/processes.hpp"
#include "senary/sys/report.hpp"

namespace senary::rc {
namespace {

using control::Order;

/// The time between SIGTERM and SIGKILL for a command that has passed its timeout.
constexpr Millis timeout_grace = 2s;

/// The name of a process, or of the one that it waits for if it is a shell or one of our commands.
std::string program_behind(pid_t pid) {
  std::string name;
  for (int depth = 0; depth < 16 && pid != 0; ++depth) {
    name = inspect_process(pid).value_or(ProcessInfo()).name;
    const bool is_wrapper =
        is_listed(name, usual_shells) || exists(cwd, text("{}/{}", dir_name(own_executable()), name));
    const auto children = is_wrapper ? live_children(pid) : std::vector<ProcessInfo>();
    pid = children.size() == 1 ? children[0].pid : 0;
  }
  return name;
}

class OneshotJob final : public Job {
 public:
  OneshotJob(Context& context, const Definition& definition, Task task)
      : Job(context, definition),
        task_(task),
        process_(context.loop),
        timer_(context.loop, [this] { expire(); }),
        retry_(context.loop, [this] { attempt(); }) {}

  std::string activity() const override {
    // The arguments may hold a secret.
    std::string program = definitions::program_of(words());
    if (program.empty()) program = program_behind(process_.pid());
    return text("{} to finish{}", definition_.name, program.empty() ? "" : ' ' + quote(program));
  }

  void interrupt(Interruption why) override {
    if (why == Interruption::end && task_ != Task::stop) end_command(kill_grace());
  }

 private:
  const Strings& words() const {
    if (task_ == Task::reload) return definition_.reload;
    return task_ == Task::start ? definition_.up : definition_.down;
  }

  void start() override {
    if (task_ == Task::stop) kill_at_ = deadline_after(stop_timeout());
    const Millis timeout = task_ == Task::stop ? definition_.timeout_down : definition_.timeout_up;
    timer_.set(std::min(deadline_after(timeout), kill_at_));
    attempt();
  }

  void attempt() {
    const auto started = launch();
    if (started || retry_.after(started.error())) return;
    finish({.problem = started.error().message, .wait_status = wait_status_of(started.error())});
  }

  Result<> launch() {
    // An image may delete its definitions once it has booted.
    const Fd dir = enter_directory(cwd, definition_.dir).ignoring_error();
    const SettingsReader settings(dir);
    const auto variable = dir && task_ == Task::start ? settings.condition() : std::optional<std::string>();
    if (report::check(variable, definition_.name) && *variable) {
      if (const auto reason = TRY(unmet_condition(**variable))) finish({.problem = *reason, .kind = Outcome::skipped});
    }
    if (words().empty()) finish({.wait_status = 0});
    if (outcome()) return {};

    Environment environment = with_guarded_path(context_.environment);
    environment.set("RC_NAME", definition_.name);
    const Fd working_dir = TRY(enter_directory(cwd, context_.live.dir()));
    SpawnRequest request{.arguments = definitions::runnable(words()),
                         .options = {.environment = &environment},
                         .directory = working_dir.get(),
                         .birth_record = context_.birth_record};
    const bool is_outdated = !dir || (context_.applying && task_ == Task::stop);
    if (is_outdated && !definition_.run_as.empty()) {
      const auto user = resolve_service_user(definition_.run_as);
      if (!user) return within("run-as", user.error());
      run_as_user(request, environment, *user);
    } else if (const auto user = is_outdated ? std::nullopt : TRY(settings.run_as())) {
      run_as_user(request, environment, *user);
    }
    const bool is_relayed = definition_.is_added || context_.relay->labels != Labels::none;
    TRY(process_.start(
        request, [this](int wait_status) { on_exit(wait_status); }, is_relayed ? context_.relay : nullptr,
        definition_.name));
    note_command(process_.pid());
    return {};
  }

  void on_exit(int wait_status) {
    timer_.set(never);
    // A command that exits 0 when it is cut short has failed all the same.
    if (has_timed_out_)
      return finish({"it timed out, and its command was killed", wait_status != 0 ? wait_status : SIGTERM});
    if (definitions::has_timed_out(words(), wait_status)) return finish({"it timed out (exit code 124)", wait_status});
    finish({wait_status == 0 ? "" : "its command ended with " + describe_exit(wait_status), wait_status});
  }

  void expire() {
    has_timed_out_ = true;
    end_command(std::chrono::floor<Millis>(std::clamp<Duration>(kill_at_ - now(), 0ms, timeout_grace)));
  }

  void end_command(Millis grace) {
    retry_.cancel();
    if (process_.pid() == 0) on_exit(SIGTERM);
    process_.terminate(grace);
  }

  Task task_;
  Process process_;
  Timer timer_;
  Retry retry_;
  Instant kill_at_ = never;
  bool has_timed_out_ = false;
};

class LongrunJob final : public Job {
 public:
  LongrunJob(Context& context, const Definition& definition, Task task) : Job(context, definition), task_(task) {}

  std::string activity() const override {
    if (task_ != Task::start) return definition_.name + (task_ == Task::stop ? " to stop" : " to stay up");
    const std::string trouble = move_ ? move_->trouble() : "";
    return text("{} to become ready{}", definition_.name, trouble.empty() ? "" : text(" ({})", trouble));
  }

  void interrupt(Interruption why) override {
    move_->cancel();
    const bool is_withdrawn = why == Interruption::withdraw && task_ == Task::start && move_->service().send("D");
    finish({.kind = is_withdrawn ? Outcome::withdrawn : Outcome::left});
  }

 private:
  void start() override {
    const auto begun = begin();
    if (begun && task_ != Task::reload) return;
    if (begun || (task_ == Task::stop && is_absent(begun))) return finish({});
    finish({.problem = begun.error().message, .kind = Outcome::undelivered});
  }

  Result<> begin() {
    const ServiceDir& service =
        move_.emplace(context_.loop, TRY(context_.live.service_dir(definition_.name))).service();
    if (task_ == Task::reload) return service.send("l");
    if (task_ == Task::trial) {
      return move_->begin({.goal = Order::Goal::up, .crash_fails = true, .trial = control::usual_trial},
                          [this](control::Outcome outcome) {
                            const std::string trouble = outcome == control::Outcome::failed ? move_->trouble() : "";
                            finish({trouble.empty() && outcome == control::Outcome::failed ? "it is not up" : trouble});
                          });
    }
    if (task_ == Task::start) {
      return move_->begin({.goal = Order::Goal::up,
                           .letters = "U",
                           .deadline = deadline_after(definition_.timeout_up),
                           .crash_fails = context_.attended},
                          [this](control::Outcome outcome) { on_started(outcome); });
    }
    const Instant give_up_at = deadline_after(definition_.timeout_down);
    // The shutdown writes no `down` file, since there may be no room for one.
    Order order{.goal = Order::Goal::down, .letters = context_.is_shutdown() ? "d" : "D", .deadline = give_up_at};
    // A logger that is told to leave first reads all that is in its pipe.
    if (context_.removed.contains(definition_.name) && service.settings().flag("flag-piped-input"))
      order.letters = "Qxd";
    order = with_stop_timeout(order, definition_.name);
    if (context_.is_shutdown() && order.kill_at == never && is_added_logger(service)) {
      order.kill_at = context_.shutdown_began + overtaking_time(now() - context_.shutdown_began) + 1s;
      order.kill_warning = definition_.name + " has not been able to write its last lines in time, so they are lost";
    }
    return move_->begin(order, [this, give_up_at](control::Outcome outcome) {
      if (outcome == control::Outcome::failed) return finish({move_->trouble()});
      if (outcome != control::Outcome::timed_out || now() < give_up_at) return finish({});
      finish({text("it did not stop within timeout-down ({} ms)", definition_.timeout_down.count())});
    });
  }

  void on_started(control::Outcome outcome) {
    if (outcome == control::Outcome::reached) return finish({});
    const std::string trouble = move_->trouble();
    if (outcome == control::Outcome::skipped) return finish({.problem = trouble, .kind = Outcome::skipped});
    const ServiceDir& service = move_->service();
    // A command would make the supervisor forget why it has given up, so then the `down` file is made from here.
    if (!service.status().ignoring_error().want_up) {
      best_effort(touch(service.fd(), "down"));
    } else if (!context_.attended || outcome == control::Outcome::timed_out) {
      best_effort(service.send("D"));
    }
    if (outcome == control::Outcome::failed) return finish({trouble.empty() ? "it failed for good" : trouble});
    finish({text("it was not ready within timeout-up ({} ms){}", definition_.timeout_up.count(),
                 trouble.empty() ? "" : ": " + trouble)});
  }

  Task task_;
  std::optional<control::WatchedMove> move_;
};

}  // namespace

Order with_stop_timeout(Order order, const std::string& name) {
  order.kill_at = deadline_after(stop_timeout());
  if (order.kill_at == never || order.kill_at > order.deadline) return order;
  order.kill_warning = name + " has not stopped within SENARY_STOP_TIMEOUT; killing it";
  order.deadline = order.kill_at + control::wait_after_kill;
  return order;
}

std::unique_ptr<Job> make_job(Context& context, const Node& node, Task task) {
  if (node.is_longrun()) return std::make_unique<LongrunJob>(context, node.definition, task);
  if (!node.is_builtin() || task == Task::reload) return std::make_unique<OneshotJob>(context, node.definition, task);
  if (node.name() == definitions::builtin::legacy_services)
    return make_legacy_services_job(context, node.definition, task);
  return make_script_stage_job(context, node.definition, task);
}

}  // namespace senary::rc
