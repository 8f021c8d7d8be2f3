// The built-in oneshot legacy-services.

#include <unistd.h>

#include <algorithm>
#include <list>

#include "senary/client/scan_dir.hpp"
#include "senary/container/run_guard.hpp"
#include "senary/container/tuning.hpp"
#include "senary/protocol/service_files.hpp"
#include "senary/rc/job.hpp"
#include "senary/rc/service_directories.hpp"
#include "senary/sys/directory.hpp"
#include "senary/sys/report.hpp"
#include "senary/sys/trust.hpp"

namespace senary::rc {
namespace {

using control::Order;
using report::Level;

/// Whether root alone can change what decides how a service runs, and no script needs cleaning.
bool is_fit_to_run(const std::string& dir) {
  Strings paths{dir + "/."};
  for (const ServiceFile& file : service_files) {
    if (run_guard::decides_identity(file)) paths.push_back(text("{}/{}", dir, file.name));
  }
  return std::all_of(paths.begin(), paths.end(), [](const std::string& path) {
    if (!exists(cwd, path, Links::refuse)) return true;
    const auto traced = trace_path(cwd, path);
    return traced && traced->file && !traced->writers.any() &&
           !definitions::is_windows_script(cwd, path).value_or(false);
  });
}

/// A service that is enabled by a link runs where it is kept, as on s6-overlay. It is copied like any other if it is
/// not fit for that, if the supervisor could not write there, or if it is on a volume, which other containers may
/// share.
bool runs_in_place(const std::string& path) {
  if (!read_link(cwd, path) || access(path.c_str(), W_OK) != 0) return false;
  const auto device_of = [](const std::string& dir) { return inspect(cwd, dir).ignoring_error().st_dev; };
  const bool is_own = device_of(path) == device_of("/") || device_of(path) == device_of(run_path());
  return is_own && is_fit_to_run(path) && is_fit_to_run(path + "/log");
}

/// Removes what an earlier boot has left there, such as rights that it gave. False if someone supervises it now.
Result<bool> clear_supervision(const std::string& path) {
  const ServiceDir service = TRY(ServiceDir::open(path));
  if (TRY(service.supervised())) return false;
  for (const std::string& dir : {path, path + "/log"}) {
    const auto opened = open_directory(cwd, dir);
    for (const char* name : {"supervise", "event"}) {
      if (opened && !read_link(*opened, name)) TRY(remove_tree(*opened, name));
    }
  }
  return true;
}

/// The name is never absent in between, so no scan takes the service for removed.
Result<> replace_link(const std::string& target, const std::string& path) {
  const std::string draft = text("{}/.link-{}", dir_name(path), random_suffix(6));
  TRY(make_link(target, cwd, draft));
  return rename_at(cwd, draft, path);
}

struct Member {
  Member(EventLoop& loop, std::string service_name, ServiceDir dir)
      : name(std::move(service_name)), move(loop, std::move(dir)) {}

  std::string name;
  control::WatchedMove move;
  bool pending = true;
};

/// A job that ends when each of some services has been dealt with.
class GroupJob : public Job {
 public:
  using Job::Job;

 protected:
  Member& add(const std::string& name, ServiceDir dir) {
    ++pending_;
    return members_.emplace_back(context_.loop, name, std::move(dir));
  }

  void settle(Member& member) {
    member.move.cancel();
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

  const std::string scan_path_ = run_path("service");
  std::list<Member> members_;

 private:
  size_t pending_ = 1;
};

class StartJob final : public GroupJob {
 public:
  using GroupJob::GroupJob;
  std::string activity() const override { return pending_names() + " of services.d to become ready"; }

  /// The services are installed by now, and their readiness is the supervisor's concern.
  void interrupt(Interruption /*why*/) override {
    for (Member& member : members_) member.move.cancel();
    finish({.wait_status = 0});
  }

 private:
  static void say(Level level, std::string_view message) { report::emit_as("services-up", level, message, {}); }

  void start() override {
    const std::string source = definitions::configured_sources().etc + "/services.d";
    auto names = list_visible(cwd, source);
    if (!names) note_failure(source, names.error().message);
    Strings installed;
    for (const auto& name : std::move(names).ignoring_error()) {
      if (!is_directory(cwd, text("{}/{}", source, name))) continue;
      if (context_.timeline != nullptr) context_.timeline->begin(name, definition_.name);
      if (const auto copied = install(source, name)) {
        installed.push_back(name);
      } else {
        note_failure(name, copied.error().message);
        end_step(name);
      }
    }
    if (const auto scanned = tell_scanner("a"); !scanned) return finish({scanned.error().message});
    not_installed_ = failed_;
    const bool waits = tuning_number("S6_CMD_WAIT_FOR_SERVICES", 0) != 0;
    const Instant deadline = waits ? deadline_after(tuning_time("S6_CMD_WAIT_FOR_SERVICES_MAXTIME", 0ms)) : never;
    for (const auto& name : installed) {
      if (is_doomed()) return conclude();
      if (!waits || !await(name, deadline)) end_step(name);
    }
    settle();
  }

  Result<> install(const std::string& source, const std::string& name) const {
    const std::string from = text("{}/{}", source, name);
    say(Level::info, text("copying legacy longrun {}{}", name,
                          exists(cwd, from + "/notification-fd") ? "" : " (no readiness notification)"));
    const std::string link = text("{}/{}", scan_path_, name);
    if (read_link(cwd, link).failed_with(EINVAL))
      return failure(EEXIST, "{} exists already; rename one of the two services", link);
    TRY(run_guard::restore());
    TRY(make_directories(cwd, run_path("s6/legacy-services")));
    const Fd parent = TRY(enter_directory(cwd, run_path("s6/legacy-services")));
    TRY(remove_tree(parent, name));
    const auto id_of = [](const std::string& path) { return FileId::of(inspect(cwd, path).ignoring_error()); };
    if (runs_in_place(from) && (id_of(link) == id_of(from) || TRY(clear_supervision(from)))) {
      TRY(make_link(TRY(real_path(from)), parent, name));
    } else {
      TRY(definitions::copy_legacy_service(from, TRY(make_directory(parent, name, 0755))));
    }
    // A namesake of s6-rc's loses its link and runs on, as on s6-overlay.
    return replace_link("../s6/legacy-services/" + name, link);
  }

  /// Returns whether the service is now being waited for.
  bool await(const std::string& name, Instant deadline) {
    auto dir = ServiceDir::open(run_path("s6/legacy-services/" + name));
    if (!dir) note_failure(name, dir.error().message);
    if (!dir || dir->settings().flag("down")) return false;
    Member& member = add(name, std::move(*dir));
    const auto begun =
        member.move.begin({.goal = Order::Goal::up, .deadline = deadline}, [this, &member](auto outcome) {
          if (outcome == control::Outcome::failed || outcome == control::Outcome::timed_out) {
            const std::string trouble = member.move.trouble();
            note_failure(member.name, trouble.empty() ? "it did not become ready in time" : trouble);
          }
          end_step(member.name);
          if (is_doomed()) return conclude();
          settle(member);
        });
    if (begun) return true;
    note_failure(name, begun.error().message);
    settle(member);
    return false;
  }

  void end_step(const std::string& name) {
    last_step_ = name;
    if (context_.timeline != nullptr) context_.timeline->end(name, !failed_.empty() && failed_.back() == name);
  }

  void note_failure(const std::string& name, const std::string& cause) {
    say(Level::warning, text("{}: {}", name, cause));
    failed_.push_back(name);
  }

  bool is_doomed() const { return !failed_.empty() && failure_policy() == OnFailure::stop; }

  /// One that is installed and not ready speaks for itself from now on.
  void conclude() override {
    context_.has_unready_services = !failed_.empty();
    const Strings& names = is_doomed() ? failed_ : not_installed_;
    if (names.empty()) return finish({.wait_status = 0, .last_step = last_step_});
    finish({"some legacy longruns failed to start: " + join(names, ", "), failed_wait_status,
            is_doomed() ? Outcome::completed : Outcome::flawed, last_step_});
  }

  Strings failed_;
  Strings not_installed_;
  std::string last_step_;
};

class StopJob final : public GroupJob {
 public:
  using GroupJob::GroupJob;
  std::string activity() const override { return pending_names() + " to stop"; }
  void interrupt(Interruption /*why*/) override {}

 private:
  void start() override {
    grace_ = tuning_time("S6_SERVICES_GRACETIME", 3s);
    const std::string from = context_.is_shutdown() ? scan_path_ : run_path("s6/legacy-services");
    for (const auto& name : list_visible(cwd, from).ignoring_error()) {
      const std::string path = text("{}/{}", from, name);
      // Most entries are s6-rc's, which the link shows cheaply. The rest are judged again on the opened directory.
      if (read_link(cwd, path).ignoring_error() != ServiceDirectories::link_target(name)) {
        // A user's link must not get a service of root's stopped out of its turn.
        auto reached = reach_unredirected(cwd, path);
        // After `chown -R`, our own link is a user's too.
        if (reached.failed_with(EPERM)) reached = reach_unredirected(cwd, run_path("s6/legacy-services/" + name));
        if (reached && !is_s6_rc_service(path, reached->info)) stop(name, ServiceDir(std::move(reached->file), path));
      }
      if (!context_.is_shutdown()) report::check(unlist(name));
    }
    // Outside a shutdown, the scanner lets go only of what has left its directory.
    if (!context_.is_shutdown()) report::check(tell_scanner("an"));
    settle();
  }

  /// A namesake of s6-rc's gets its link back.
  Result<> unlist(const std::string& name) const {
    const std::string link = text("{}/{}", scan_path_, name);
    if (!exists(cwd, context_.live.service_path(name))) return remove_file(cwd, link);
    return replace_link(ServiceDirectories::link_target(name), link);
  }

  bool is_s6_rc_service(const std::string& path, const FileInfo& info) const {
    const std::string own_name(base_name(read_link(cwd, path).value_or(path)));
    const auto own = inspect(cwd, text("{}/servicedirs/{}", context_.live.dir(), own_name));
    return own && FileId::of(info) == FileId::of(*own);
  }

  void stop(const std::string& name, ServiceDir dir) {
    const Millis own_limit = duration_or_default(dir.settings(), "timeout-kill");
    const Instant deadline = own_limit != 0ms ? now() + own_limit + control::wait_after_kill : deadline_after(grace_);
    const Order order{
        .goal = Order::Goal::released, .letters = context_.is_shutdown() ? "dx" : "", .deadline = deadline};
    Member& member = add(name, std::move(dir));
    const auto on_end = [this, &member](control::Outcome outcome) {
      if (outcome == control::Outcome::reached) await_logger(member);
      settle_or_give_up(member, outcome);
    };
    if (!member.move.begin(with_stop_timeout(order, name), on_end)) settle(member);
  }

  /// The scanner closes the pipe once the service is let go of, and the logger follows when it has read the rest.
  void await_logger(const Member& service) {
    auto dir = service.move.service().logger();
    if (!dir) return;
    Member& logger = add(service.name + "/log", std::move(*dir));
    const Order order{.goal = Order::Goal::released,
                      .deadline = std::min(deadline_after(grace_), deadline_after(stop_timeout()))};
    if (!logger.move.begin(order, [this, &logger](auto outcome) { settle_or_give_up(logger, outcome); }))
      settle(logger);
  }

  void settle_or_give_up(Member& member, control::Outcome outcome) {
    if (outcome == control::Outcome::timed_out)
      report::emit_as("services-down", Level::warning, member.name + " has not stopped in its time; going on", {});
    settle(member);
  }

  void conclude() override { finish({}); }

  Millis grace_ = 0ms;
};

}  // namespace

std::unique_ptr<Job> make_legacy_services_job(Context& context, const Definition& definition, Task task) {
  if (task == Task::start) return std::make_unique<StartJob>(context, definition);
  return std::make_unique<StopJob>(context, definition);
}

}  // namespace senary::rc
