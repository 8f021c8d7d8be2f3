#include "senary/rc/legacy.hpp"

#include <unistd.h>

#include "senary/rc/scripts.hpp"
#include "senary/rc/tuning.hpp"
#include "senary/sys/directory.hpp"
#include "senary/sys/report.hpp"

namespace senary::rc {
namespace {

using report::Level;

class FixAttrsJob final : public Job {
 public:
  explicit FixAttrsJob(Direction direction) : direction_(direction) {}
  std::string activity() const override { return builtin::fix_attrs; }
  void abandon() override {}

 private:
  void start() override {
    const std::string dir = configured_sources().etc + "/fix-attrs.d";
    if (direction_ == Direction::up && !list_visible(cwd, dir).ignoring_error().empty()) {
      report::emit_as(builtin::fix_attrs, Level::warning,
                      dir + " is deprecated and is not applied; set owners and modes in a cont-init.d script", {});
    }
    finish({});
  }

  Direction direction_;
};

/// Runs the scripts of cont-init.d or cont-finish.d one after another, whatever becomes of each.
class ScriptsJob final : public Job {
 public:
  ScriptsJob(Context& context, Direction direction)
      : context_(context),
        finishing_(direction == Direction::down),
        stage_(finishing_ ? "cont-finish" : "cont-init"),
        process_(context.loop),
        timer_(context.loop, [this] { expire(); }),
        retry_(context.loop, [this] { run_current() ? void() : run_next(); }) {}

  std::string activity() const override { return current_; }

  void abandon() override {
    remaining_.clear();
    retry_.cancel();
    process_.signal(SIGTERM);
  }

 private:
  void say(Level level, std::string_view message) const { report::emit_as(stage_, level, message, {}); }

  void start() override {
    dir_ = text("{}/{}.d", configured_sources().etc, stage_);
    auto names = list_visible(cwd, dir_);
    if (!names) note_failure(dir_, names.error().message);
    for (const auto& name : std::move(names).ignoring_error()) remaining_.insert(remaining_.begin(), name);
    run_next();
  }

  void run_next() {
    while (!remaining_.empty()) {
      current_ = text("{}/{}", dir_, remaining_.back());
      remaining_.pop_back();
      say(Level::info, "running " + current_);
      if (run_current()) return;
    }
    const OnFailure policy = failed_.empty() || finishing_ ? OnFailure::go_on : failure_policy();
    if (policy == OnFailure::warn) say(Level::warning, "some scripts exited nonzero: " + join(failed_, ", "));
    finish({policy == OnFailure::stop ? "some scripts exited nonzero: " + join(failed_, ", ") : "", 0});
  }

  /// False if it has failed to start, for good.
  bool run_current() {
    const auto started = launch();
    if (started || retry_.after(started.error())) return true;
    note_failure(current_, started.error().message);
    return false;
  }

  Result<> launch() {
    const Fd working_dir = TRY(enter_directory(cwd, context_.live.dir()));
    const Environment environment = context_.script_environment();
    const SpawnRequest request{
        .arguments = runnable({current_}), .options = {.environment = &environment}, .directory = working_dir.get()};
    TRY(process_.start(request, [this](int wait_status) {
      timer_.set(never);
      say(Level::info, text("{} exited {}", current_, shell_exit_code(wait_status)));
      if (wait_status != 0) failed_.push_back(current_);
      run_next();
    }));
    if (finishing_) timer_.set(deadline_after(tuning_time("S6_KILL_FINISH_MAXTIME", 5s)));
    return {};
  }

  void note_failure(const std::string& path, const std::string& message) {
    say(Level::warning, message);
    failed_.push_back(path);
  }

  void expire() {
    say(Level::warning, current_ + " has run for longer than S6_KILL_FINISH_MAXTIME; killing it");
    process_.signal(SIGKILL);
  }

  Context& context_;
  bool finishing_;
  const char* stage_;
  std::string dir_;
  /// The next is last.
  Strings remaining_;
  std::string current_;
  Strings failed_;
  Process process_;
  Timer timer_;
  Retry retry_;
};

}  // namespace

std::unique_ptr<Job> make_legacy_job(Context& context, const std::string& name, Direction direction) {
  if (name == builtin::fix_attrs) return std::make_unique<FixAttrsJob>(direction);
  if (name == builtin::cont_init) return std::make_unique<ScriptsJob>(context, direction);
  return direction == Direction::up ? make_legacy_services_start(context) : make_legacy_services_stop(context);
}

void kill_for_stop_timeout(const ServiceDir& service, const std::string& name) {
  report::warning("{} has not stopped within SENARY_STOP_TIMEOUT; killing it", name);
  best_effort(service.send("K"));
}

}  // namespace senary::rc
