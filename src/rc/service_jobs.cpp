#include "senary/rc/service_jobs.hpp"

#include "senary/protocol/run_directory.hpp"
#include "senary/rc/legacy.hpp"
#include "senary/rc/scripts.hpp"
#include "senary/rc/service_wait.hpp"
#include "senary/rc/tuning.hpp"
#include "senary/supervisor/launch.hpp"
#include "senary/sys/directory.hpp"
#include "senary/sys/report.hpp"

namespace senary::rc {
namespace {

Result<std::optional<std::string>> reason_to_skip(const SettingsReader& settings) {
  const auto variable = settings.condition();
  return variable && *variable ? unmet_condition(**variable) : std::optional<std::string>();
}

class OneshotJob final : public Job {
 public:
  OneshotJob(Context& context, const Definition& definition, Direction direction)
      : context_(context),
        definition_(definition),
        direction_(direction),
        process_(context.loop),
        timer_(context.loop, [this] { expire(); }),
        retry_(context.loop, [this] { attempt(); }) {}

  std::string activity() const override {
    return text("{} to finish {}", definition_.name, quote(join(command(), " ")));
  }
  void abandon() override {
    retry_.cancel();
    process_.signal(SIGTERM);
  }

 private:
  const Strings& command() const { return direction_ == Direction::up ? definition_.up : definition_.down; }

  void start() override {
    const Millis own_limit = direction_ == Direction::up ? definition_.timeout_up : definition_.timeout_down;
    timer_.set(
        std::min(deadline_after(own_limit), direction_ == Direction::down ? deadline_after(stop_timeout()) : never));
    attempt();
  }

  void attempt() {
    const auto started = launch();
    if (!started && !retry_.after(started.error())) finish({started.error().message, wait_status_of(started.error())});
  }

  Result<> launch() {
    const Fd dir = enter_directory(cwd, definition_.dir).ignoring_error();
    const SettingsReader settings(dir);
    if (dir && direction_ == Direction::up) {
      report::check(settings.condition(), definition_.name);
      if (const auto reason = TRY(reason_to_skip(settings))) {
        finish({.problem = *reason, .skipped = true});
        return {};
      }
    }
    if (command().empty()) {
      finish({.wait_status = 0});
      return {};
    }

    Environment environment = context_.script_environment();
    environment.set("RC_NAME", definition_.name);

    const Fd working_dir = TRY(enter_directory(cwd, context_.live.dir()));
    SpawnRequest request{
        .arguments = runnable(command()), .options = {.environment = &environment}, .directory = working_dir.get()};
    if (const auto user = dir ? TRY(settings.run_as()) : std::nullopt) run_as_user(request, environment, *user);
    const std::vector<Fd> streams = context_.output_for ? context_.output_for(definition_.name) : std::vector<Fd>();
    for (size_t index = 0; index < streams.size(); ++index)
      request.redirections.push_back({streams[index].get(), static_cast<int>(index) + 1});
    return process_.start(request, [this](int wait_status) {
      timer_.set(never);
      finish({wait_status == 0 ? "" : "its command ended with " + describe_exit(wait_status), wait_status});
    });
  }

  void expire() {
    retry_.cancel();
    process_.signal(SIGKILL);
    finish({"it timed out, and its command was killed", SIGKILL});
  }

  Context& context_;
  const Definition& definition_;
  Direction direction_;
  Process process_;
  Timer timer_;
  Retry retry_;
};

class LongrunJob final : public Job {
 public:
  LongrunJob(Context& context, size_t service, Direction direction)
      : context_(context),
        service_(service),
        definition_(context.live.graph().services[service].definition),
        direction_(direction) {}

  std::string activity() const override {
    if (direction_ == Direction::down) return definition_.name + " to stop";
    const std::string trouble = wait_ ? trouble_of(wait_->service()) : "";
    return text("{} to become ready{}", definition_.name, trouble.empty() ? "" : text(" ({})", trouble));
  }

  void abandon() override {
    if (wait_) wait_->cancel();
  }

 private:
  void start() override {
    const auto started = [&]() -> Result<> {
      wait_.emplace(context_.loop, TRY(context_.live.service_dir(service_)), context_.attended);
      return direction_ == Direction::up ? bring_up() : bring_down();
    }();
    const bool nothing_to_stop =
        direction_ == Direction::down && (started.failed_with(ENXIO) || started.failed_with(ENOENT));
    if (!started) finish({nothing_to_stop ? "" : started.error().message});
  }

  Result<> bring_up() {
    const ServiceDir& service = wait_->service();
    if (const auto reason = TRY(reason_to_skip(service.settings()))) {
      // The supervisor comes to the same verdict, and records it.
      return wait_->start("U", Goal::up, now() + 1s,
                          [this, reason](Progress) { finish({.problem = *reason, .skipped = true}); });
    }
    const Goal goal = service.notifies_readiness() ? Goal::ready : Goal::up;
    return wait_->start("U", goal, deadline_after(definition_.timeout_up), [this, &service](Progress progress) {
      if (progress == Progress::reached) return finish({});
      const std::string trouble = trouble_of(service);
      const bool gave_up = !service.status().ignoring_error().want_up;
      const bool retries = context_.attended && progress == Progress::failed;
      if (gave_up || !retries) best_effort(gave_up ? touch(service.fd(), "down") : service.send("D"));
      if (progress == Progress::failed) return finish({trouble.empty() ? "it failed for good" : trouble});
      finish({text("it was not ready within timeout-up ({} ms){}", definition_.timeout_up.count(),
                   trouble.empty() ? "" : ": " + trouble)});
    });
  }

  Result<> bring_down() {
    const Instant kill_at = deadline_after(stop_timeout());
    const Instant give_up_at = deadline_after(definition_.timeout_down);
    return wait_->start(
        context_.shutdown ? "d" : "D", Goal::finished, std::min(kill_at, give_up_at), [=, this](Progress progress) {
          if (progress != Progress::pending) return finish({});
          if (kill_at > give_up_at)
            return finish({text("it did not stop within timeout-down ({} ms)", definition_.timeout_down.count())});
          kill_for_stop_timeout(wait_->service(), definition_.name);
          wait_->resume(now() + wait_after_kill, [this](Progress) { finish({}); });
        });
  }

  Context& context_;
  size_t service_;
  const Definition& definition_;
  Direction direction_;
  std::optional<ServiceWait> wait_;
};

}  // namespace

Environment Context::script_environment() const {
  Environment variables = environment;
  if (const auto path = guarded_path()) variables.set("PATH", *path);
  return variables;
}

std::unique_ptr<Job> make_job(Context& context, size_t service, Direction direction) {
  const Node& node = context.live.graph().services[service];
  if (node.is_builtin()) return make_legacy_job(context, node.name(), direction);
  if (node.is_longrun()) return std::make_unique<LongrunJob>(context, service, direction);
  return std::make_unique<OneshotJob>(context, node.definition, direction);
}

}  // namespace senary::rc
