// The built-in oneshot legacy-services.
#include <list>

#include "senary/client/scan_dir.hpp"
#include "senary/protocol/run_directory.hpp"
#include "senary/rc/legacy.hpp"
#include "senary/rc/scripts.hpp"
#include "senary/rc/service_wait.hpp"
#include "senary/rc/tuning.hpp"
#include "senary/sys/directory.hpp"
#include "senary/sys/report.hpp"
#include "senary/sys/trust.hpp"

namespace senary::rc {
namespace {

using report::Level;

struct Member {
  Member(EventLoop& loop, std::string service_name, ServiceDir dir)
      : name(std::move(service_name)), wait(loop, std::move(dir)) {}

  std::string name;
  ServiceWait wait;
  bool pending = true;
};

/// A job that ends when each of some services has been dealt with.
class GroupJob : public Job {
 public:
  explicit GroupJob(Context& context) : context_(context), scan_path_(run_path("service")) {}

  void abandon() override {
    for (Member& member : members_) member.wait.cancel();
  }

 protected:
  Member& add(const std::string& name, ServiceDir dir) {
    ++pending_;
    return members_.emplace_back(context_.loop, name, std::move(dir));
  }

  void settle(Member& member) {
    member.wait.cancel();
    member.pending = false;
    settle();
  }

  /// Call once for the job itself, after adding its first members.
  void settle() {
    if (--pending_ == 0) conclude();
  }

  std::string pending_names() const {
    Strings names;
    for (const Member& member : members_) {
      if (member.pending) names.push_back(member.name);
    }
    return join(names, ", ");
  }

  virtual void conclude() = 0;

  Context& context_;
  const std::string scan_path_;

 private:
  std::list<Member> members_;
  size_t pending_ = 1;
};

class StartJob final : public GroupJob {
 public:
  using GroupJob::GroupJob;
  std::string activity() const override { return pending_names() + " of services.d to become ready"; }

 private:
  static void say(Level level, std::string_view message) { report::emit_as("services-up", level, message, {}); }

  void start() override {
    const std::string source = configured_sources().etc + "/services.d";
    auto names = list_visible(cwd, source);
    if (!names) note_failure(source, names.error().message);
    Strings installed;
    for (const auto& name : std::move(names).ignoring_error()) {
      if (!is_directory(cwd, text("{}/{}", source, name))) continue;
      const auto copied = install(source, name);
      copied ? installed.push_back(name) : note_failure(name, copied.error().message);
    }
    if (const auto scanned = tell_scanner("a"); !scanned) return finish({scanned.error().message});
    if (tuning_number("S6_CMD_WAIT_FOR_SERVICES", 0) != 0) {
      const Instant deadline = deadline_after(tuning_time("S6_CMD_WAIT_FOR_SERVICES_MAXTIME", 0ms));
      for (const auto& name : installed) await(name, deadline);
    }
    settle();
  }

  Result<> install(const std::string& source, const std::string& name) const {
    const std::string from = text("{}/{}", source, name);
    say(Level::info, text("copying legacy longrun {}{}", name,
                          exists(cwd, from + "/notification-fd") ? "" : " (no readiness notification)"));
    const std::string link = text("{}/{}", scan_path_, name);
    if (exists(cwd, link, Links::refuse))
      return failure(EEXIST, "{} exists already; rename one of the two services", link);
    TRY(make_directories(cwd, run_path("s6/legacy-services")));
    const Fd parent = TRY(enter_directory(cwd, run_path("s6/legacy-services")));
    TRY(remove_tree(parent, name));
    TRY(copy_legacy_service(from, TRY(make_directory(parent, name, 0755))));
    return make_link("../s6/legacy-services/" + name, cwd, link);
  }

  void await(const std::string& name, Instant deadline) {
    auto dir = ServiceDir::open(run_path("s6/legacy-services/" + name));
    if (!dir) return note_failure(name, dir.error().message);
    if (dir->settings().flag("down")) return;
    Member& member = add(name, std::move(*dir));
    const ServiceDir& service = member.wait.service();
    const auto on_end = [this, &member, &service](Progress progress) {
      if (progress != Progress::reached && !service.history().skipped) {
        const std::string trouble = trouble_of(service);
        note_failure(member.name, trouble.empty() ? "it did not become ready in time" : trouble);
      }
      settle(member);
    };
    const auto started = member.wait.start("", service.notifies_readiness() ? Goal::ready : Goal::up, deadline, on_end);
    // It started with the scan, so it may have come and gone before anyone listened.
    const Status status = service.status().ignoring_error();
    const bool is_over = !status.want_up && status.pid == 0;
    const bool has_been_up = !service.notifies_readiness() && !service.deaths().ignoring_error().empty();
    if (!started || is_over || has_been_up) on_end(has_been_up ? Progress::reached : Progress::failed);
  }

  void note_failure(const std::string& name, const std::string& cause) {
    say(Level::warning, text("{}: {}", name, cause));
    failed_.push_back(name);
  }

  void conclude() override {
    const bool fatal = !failed_.empty() && failure_policy() == OnFailure::stop;
    finish({fatal ? "some legacy longruns failed to start: " + join(failed_, ", ") : "", 0});
  }

  Strings failed_;
};

class StopJob final : public GroupJob {
 public:
  using GroupJob::GroupJob;
  std::string activity() const override { return pending_names() + " to stop"; }

 private:
  void start() override {
    grace_ = tuning_time("S6_SERVICES_GRACETIME", 3s);
    kill_at_ = deadline_after(stop_timeout());
    const std::string from = context_.shutdown ? scan_path_ : run_path("s6/legacy-services");
    for (const auto& name : list_visible(cwd, from).ignoring_error()) {
      const std::string path = text("{}/{}", from, name);
      // Most are s6-rc's, which a glance shows. The second look is at the very directory that would be stopped.
      if (!is_s6_rc_service(path, inspect(cwd, path))) {
        // A user's link must not get a service of root's stopped out of its turn.
        auto reached = reach_unredirected(cwd, path);
        if (reached && !is_s6_rc_service(path, inspect(*reached))) stop(name, ServiceDir(std::move(*reached), path));
      }
      if (!context_.shutdown) report::check(remove_file(cwd, text("{}/{}", scan_path_, name)));
    }
    // Outside a shutdown, the scanner lets go only of what has left its directory.
    if (!context_.shutdown) report::check(tell_scanner("an"));
    settle();
  }

  bool is_s6_rc_service(const std::string& path, const Result<FileInfo>& info) const {
    const std::string own_name(base_name(read_link(cwd, path).value_or(path)));
    const auto own = inspect(cwd, text("{}/servicedirs/{}", context_.live.dir(), own_name));
    return info && own && FileId::of(*info) == FileId::of(*own);
  }

  void stop(const std::string& name, ServiceDir dir) {
    const Millis own_limit = dir.settings().duration("timeout-kill").ignoring_error().value_or(0ms);
    const Instant give_up_at = own_limit != 0ms ? now() + own_limit + wait_after_kill : deadline_after(grace_);
    Member& member = add(name, std::move(dir));
    const auto on_end = [this, &member, give_up_at](Progress progress) {
      if (progress != Progress::pending) return await_logger(member);
      if (kill_at_ > give_up_at) return give_up(member);
      kill_for_stop_timeout(member.wait.service(), member.name);
      member.wait.resume(now() + wait_after_kill, [this, &member](Progress last) {
        last == Progress::pending ? give_up(member) : await_logger(member);
      });
    };
    if (!member.wait.start(context_.shutdown ? "dx" : "", Goal::released, std::min(kill_at_, give_up_at), on_end))
      settle(member);
  }

  /// The scanner closes the pipe once the service is let go of, and the logger follows when it has read the rest.
  void await_logger(Member& service) {
    if (auto dir = service.wait.service().logger()) {
      Member& logger = add(service.name + "/log", std::move(*dir));
      const auto on_end = [this, &logger](Progress progress) {
        progress == Progress::pending ? give_up(logger) : settle(logger);
      };
      const Instant deadline = std::min(deadline_after(grace_), deadline_after(stop_timeout()));
      if (!logger.wait.start("", Goal::released, deadline, on_end)) settle(logger);
    }
    settle(service);
  }

  void give_up(Member& member) {
    report::emit_as("services-down", Level::warning, member.name + " has not stopped in its time; going on", {});
    settle(member);
  }

  void conclude() override { finish({}); }

  Millis grace_ = 0ms;
  Instant kill_at_ = never;
};

}  // namespace

std::unique_ptr<Job> make_legacy_services_start(Context& context) { return std::make_unique<StartJob>(context); }

std::unique_ptr<Job> make_legacy_services_stop(Context& context) { return std::make_unique<StopJob>(context); }

}  // namespace senary::rc
