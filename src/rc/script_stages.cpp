// The built-in oneshots that work through a directory: fix-attrs.d, cont-init.d and cont-finish.d.

#include <algorithm>

#include "senary/container/tuning.hpp"
#include "senary/definitions/scripts.hpp"
#include "senary/rc/job.hpp"
#include "senary/rc/process.hpp"
#include "senary/sys/directory.hpp"
#include "senary/sys/report.hpp"

namespace senary::rc {
namespace {

using report::Level;

/// Runs the files of a stage one after another, whatever becomes of each.
class ScriptStageJob final : public Job {
 public:
  ScriptStageJob(Context& context, const Definition& definition, Task task)
      : Job(context, definition),
        is_finishing_(task == Task::stop),
        fixes_attributes_(definition_.name == definitions::builtin::fix_attrs),
        process_(context.loop),
        timer_(context.loop, [this] { expire(); }),
        retry_(context.loop, [this] {
          if (!run_current()) run_next();
        }) {}

  std::string activity() const override { return current_; }

  /// A stage that is cut short counts as up, so that cont-finish.d undoes what it has done.
  void interrupt(Interruption why) override {
    if (why != Interruption::end || is_finishing_) return;
    is_cut_short_ = true;
    remaining_.clear();
    retry_.cancel();
    if (process_.pid() == 0) run_next();
    process_.terminate(kill_grace());
  }

 private:
  const char* stage() const {
    if (fixes_attributes_) return definitions::builtin::fix_attrs;
    return is_finishing_ ? "cont-finish" : "cont-init";
  }

  void say(Level level, std::string_view message) const { report::emit_as(stage(), level, message, {}); }

  void start() override {
    dir_ = text("{}/{}.d", definitions::configured_sources().etc, stage());
    auto names = fixes_attributes_ && is_finishing_ ? Strings() : list_visible(cwd, dir_);
    if (!names) {
      say(Level::warning, names.error().message);
      failed_.push_back(dir_);
    }
    remaining_ = std::move(names).ignoring_error();
    std::reverse(remaining_.begin(), remaining_.end());
    run_next();
  }

  void run_next() {
    while (!remaining_.empty()) {
      current_ = text("{}/{}", dir_, remaining_.back());
      remaining_.pop_back();
      say(Level::info, text("{} {}", fixes_attributes_ ? "applying" : "running", current_));
      begin_step();
      if (run_current()) return;
    }
    if (failed_.empty() || is_finishing_ || is_cut_short_) return finish({.wait_status = 0, .last_step = step_});
    const OnFailure policy = failure_policy();
    const std::string problem = text(
        "some {}: {}", fixes_attributes_ ? "files failed to apply" : "scripts exited nonzero", join(failed_, ", "));
    if (policy == OnFailure::warn) say(Level::warning, problem);
    finish({problem, failure_status_, policy == OnFailure::stop ? Outcome::completed : Outcome::flawed, step_});
  }

  void begin_step() {
    const std::string before = std::exchange(step_, text("{}.d/{}", stage(), base_name(current_)));
    if (context_.timeline != nullptr) context_.timeline->begin(step_, before.empty() ? definition_.name : before);
  }

  void end_step(bool failed) {
    if (failed) failed_.push_back(current_);
    if (context_.timeline != nullptr) context_.timeline->end(step_, failed);
  }

  /// False if it has failed to start, for good.
  bool run_current() {
    const auto started = launch();
    if (started || retry_.after(started.error())) return true;
    say(Level::warning, started.error().message);
    end_step(true);
    return false;
  }

  Result<> launch() {
    const Fd working_dir = TRY(enter_directory(cwd, context_.live.dir()));
    const Environment environment = with_guarded_path(context_.environment);
    SpawnRequest request{.arguments = fixes_attributes_ ? Strings{own_executable(), "fix-attrs", current_}
                                                        : definitions::runnable({current_}),
                         .options = {.environment = &environment},
                         .directory = working_dir.get(),
                         .birth_record = context_.birth_record};
    TRY(process_.start(
        request,
        [this](int wait_status) {
          timer_.set(never);
          if (!fixes_attributes_) say(Level::info, text("{} exited {}", current_, shell_exit_code(wait_status)));
          if (wait_status != 0) failure_status_ = wait_status;
          end_step(wait_status != 0);
          run_next();
        },
        context_.relay_for_scripts(), step_));
    note_command(process_.pid());
    if (is_finishing_) timer_.set(deadline_after(tuning_time("S6_KILL_FINISH_MAXTIME", stop_timeout())));
    return {};
  }

  void expire() {
    const char* limit =
        tuning_text("S6_KILL_FINISH_MAXTIME").empty() ? "SENARY_STOP_TIMEOUT" : "S6_KILL_FINISH_MAXTIME";
    say(Level::warning, text("{} has run for longer than {}; killing it", current_, limit));
    process_.terminate(0ms);
  }

  bool is_finishing_;
  bool fixes_attributes_;
  bool is_cut_short_ = false;
  std::string dir_;
  /// The next one is last.
  Strings remaining_;
  std::string current_;
  /// Its name in the timeline and the log.
  std::string step_;
  Strings failed_;
  int failure_status_ = failed_wait_status;
  Process process_;
  Timer timer_;
  Retry retry_;
};

}  // namespace

std::unique_ptr<Job> make_script_stage_job(Context& context, const Definition& definition, Task task) {
  return std::make_unique<ScriptStageJob>(context, definition, task);
}

}  // namespace senary::rc
