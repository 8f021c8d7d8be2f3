// The jobs for the oneshots and longruns that an image defines.
#include "senary/container/run_as.hpp"
#include "senary/container/tuning.hpp"
#include "senary/definitions/added_service.hpp"
#include "senary/definitions/scripts.hpp"
#include "senary/rc/job.hpp"
#include "senary/rc/process.hpp"
#include "senary/sys/directory.hpp"
#include "senary/sys/report.hpp"

namespace senary::rc {
namespace {

using control::Order;

/// The time between SIGTERM and SIGKILL for a command that has passed its timeout.
constexpr Millis timeout_grace = 2s;

class OneshotJob final : public Job {
 public:
  enum class Script { up, down, reload };

  OneshotJob(Context& context, size_t service, Script script)
      : Job(context, service),
        script_(script),
        process_(context.loop),
        timer_(context.loop, [this] { expire(); }),
        retry_(context.loop, [this] { attempt(); }) {}

  std::string activity() const override {
    return text("{} to finish {}", definition().name, quote(join(command(), " ")));
  }

  void interrupt(Interruption why) override {
    if (why == Interruption::shutdown && script_ != Script::down) end_command(kill_grace());
  }

 private:
  const Strings& command() const {
    if (script_ == Script::reload) return definition().reload;
    return script_ == Script::up ? definition().up : definition().down;
  }

  void start() override {
    if (script_ == Script::down) kill_at_ = deadline_after(stop_timeout());
    const Millis timeout = script_ == Script::down ? definition().timeout_down : definition().timeout_up;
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
    const Fd dir = enter_directory(cwd, definition().dir).ignoring_error();
    const SettingsReader settings(dir);
    const auto variable = dir && script_ == Script::up ? settings.condition() : std::optional<std::string>();
    if (report::check(variable, definition().name) && *variable) {
      if (const auto reason = TRY(unmet_condition(**variable))) finish({.problem = *reason, .kind = Outcome::skipped});
    }
    if (command().empty()) finish({.wait_status = 0});
    if (is_finished()) return {};

    Environment environment = with_guarded_path(context_.environment);
    environment.set("RC_NAME", definition().name);
    const Fd working_dir = TRY(enter_directory(cwd, context_.live.dir()));
    SpawnRequest request{.arguments = definitions::runnable(command()),
                         .options = {.environment = &environment},
                         .directory = working_dir.get()};
    const bool is_outdated = !dir || (context_.applying && script_ == Script::down);
    if (is_outdated && !definition().run_as.empty()) {
      const auto user = resolve_service_user(definition().run_as);
      if (!user) return within("run-as", user.error());
      run_as_user(request, environment, *user);
    } else if (const auto user = is_outdated ? std::nullopt : TRY(settings.run_as())) {
      run_as_user(request, environment, *user);
    }
    const std::vector<Fd> streams = redirect_output(request, context_.output_for, definition().name);
    TRY(process_.start(request, [this](int wait_status) { on_exit(wait_status); }));
    context_.live.note_process(service_, process_.pid());
    return {};
  }

  void on_exit(int wait_status) {
    timer_.set(never);
    // A command that exits 0 when it is cut short has failed all the same.
    if (has_timed_out_)
      return finish({"it timed out, and its command was killed", wait_status != 0 ? wait_status : SIGTERM});
    if (definitions::has_timed_out(command(), wait_status))
      return finish({"it timed out (exit code 124)", wait_status});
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

  Script script_;
  Process process_;
  Timer timer_;
  Retry retry_;
  Instant kill_at_ = never;
  bool has_timed_out_ = false;
};

class LongrunJob final : public Job {
 public:
  LongrunJob(Context& context, size_t service, Direction direction) : Job(context, service), direction_(direction) {}

  std::string activity() const override {
    if (direction_ == Direction::down) return definition().name + " to stop";
    const std::string trouble = move_ ? move_->trouble() : "";
    return text("{} to become ready{}", definition().name, trouble.empty() ? "" : text(" ({})", trouble));
  }

  void interrupt(Interruption why) override {
    move_->cancel();
    const bool is_withdrawn =
        why == Interruption::withdraw && direction_ == Direction::up && move_->service().send("D");
    finish({.kind = is_withdrawn ? Outcome::withdrawn : Outcome::left});
  }

 private:
  void start() override {
    const auto begun = begin();
    if (begun) return;
    if (direction_ == Direction::down && is_absent(begun)) return finish({});
    finish({.problem = begun.error().message, .kind = Outcome::undelivered});
  }

  Result<> begin() {
    move_.emplace(context_.loop, TRY(context_.live.service_dir(service_)));
    if (direction_ == Direction::up) {
      return move_->begin({.goal = Order::Goal::up,
                           .letters = "U",
                           .deadline = deadline_after(definition().timeout_up),
                           .crash_fails = context_.attended},
                          [this](control::Outcome outcome) { on_started(outcome); });
    }
    const Instant give_up_at = deadline_after(definition().timeout_down);
    // The shutdown writes no `down` file, since there may be no room for one.
    const Order order{.goal = Order::Goal::down, .letters = context_.shutdown ? "d" : "D", .deadline = give_up_at};
    return move_->begin(with_stop_timeout(order, definition().name), [this, give_up_at](control::Outcome outcome) {
      if (outcome == control::Outcome::failed) return finish({move_->trouble()});
      if (outcome != control::Outcome::timed_out || now() < give_up_at) return finish({});
      finish({text("it did not stop within timeout-down ({} ms)", definition().timeout_down.count())});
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
    finish({text("it was not ready within timeout-up ({} ms){}", definition().timeout_up.count(),
                 trouble.empty() ? "" : ": " + trouble)});
  }

  Direction direction_;
  std::optional<control::WatchedMove> move_;
};

class ReloadSignalJob final : public Job {
 public:
  using Job::Job;
  std::string activity() const override { return definition().name; }
  void interrupt(Interruption /*why*/) override {}

 private:
  void start() override {
    const auto service = context_.live.service_dir(service_);
    finish({service ? service->send("l").error().message : service.error().message});
  }
};

}  // namespace

Order with_stop_timeout(Order order, const std::string& name) {
  order.kill_at = deadline_after(stop_timeout());
  if (order.kill_at == never || order.kill_at > order.deadline) return order;
  order.kill_warning = name + " has not stopped within SENARY_STOP_TIMEOUT; killing it";
  order.deadline = order.kill_at + control::wait_after_kill;
  return order;
}

std::unique_ptr<Job> make_job(Context& context, size_t service, Direction direction) {
  const Node& node = context.live.graph().services[service];
  if (node.name() == definitions::builtin::legacy_services)
    return make_legacy_services_job(context, service, direction);
  if (node.is_builtin()) return make_script_stage_job(context, service, direction);
  if (node.is_longrun()) return std::make_unique<LongrunJob>(context, service, direction);
  return std::make_unique<OneshotJob>(context, service,
                                      direction == Direction::up ? OneshotJob::Script::up : OneshotJob::Script::down);
}

std::unique_ptr<Job> make_reload_job(Context& context, size_t service) {
  if (context.live.graph().services[service].is_longrun()) return std::make_unique<ReloadSignalJob>(context, service);
  return std::make_unique<OneshotJob>(context, service, OneshotJob::Script::reload);
}

}  // namespace senary::rc
