#include "senary/supervisor/launch.hpp"

#include "senary/container/run_as.hpp"
#include "senary/container/run_directory.hpp"
#include "senary/protocol/service_files.hpp"
#include "senary/supervisor/descriptor_budget.hpp"
#include "senary/sys/lock.hpp"
#include "senary/sys/report.hpp"

namespace senary {
namespace {

/// In the order of `Script`.
constexpr std::array<Setting, 4> script_files{"run", "finish", "ready-check", "health-check"};

}  // namespace

Result<Child> LaunchPlan::start(FdView dir, const std::function<Result<>()>& gate) const {
  SpawnRequest request{.arguments = arguments,
                       .directory = dir,
                       .redirections = redirections,
                       .grouping = Grouping::own_session,
                       .new_pid_namespace = new_pid_namespace,
                       .birth_record = birth_record};
  Environment environment;
  if (identity || !search_path.empty()) {
    environment = Environment::current();
    request.options.environment = &environment;
  }
  if (!search_path.empty()) environment.set("PATH", search_path);
  if (identity) run_as_user(request, environment, *identity);
  if (gate) {
    request.prepare = [&gate, rest = request.prepare]() -> Result<> {
      TRY(gate());
      return rest ? rest() : Result<>();
    };
  }
  if (lock_fd >= 0)
    request.await = [this] { return lock_for_process(lock_fd, LockKind::exclusive, never, "service-lock"); };
  return start_child(request);
}

Launch::Launch(Script script, Strings arguments) : script_(script), plan_{.arguments = std::move(arguments)} {
  plan_.arguments.insert(plan_.arguments.begin(), text("./{}", script_files[static_cast<size_t>(script)]->name));
}

void Launch::hand_over(Fd from, int to) {
  redirect(from, to);
  handed_over_.push_back(std::move(from));
}

Result<> Launch::choose_identity(const FileSettings& settings, std::optional<uid_t> owner) {
  std::optional<Identity> identity;
  if (script_ != Script::finish) identity = TRY(settings.run_as());
  if (owner) {
    const Identity own = TRY(identity_of(*owner));
    const bool within_rights = !identity || (identity->uid == own.uid && std::find(own.groups.begin(), own.groups.end(),
                                                                                   identity->gid) != own.groups.end());
    if (!within_rights)
      return failure(EPERM, "run-as is refused: the service belongs to {}, the only user it may name", own.label());
    if (!identity) identity = own;
  }
  if (!identity) plan_.search_path = guarded_path().value_or("");
  plan_.identity = std::move(identity);
  return {};
}

Result<Fd> Launch::prepare_run(const FileSettings& settings, const SuperviseDir& files, const std::string& name) {
  plan_.new_pid_namespace = settings.has("flag-newpidns");
  const auto lock_fd = TRY(settings.descriptor("lock-fd"));
  const auto notification_fd = TRY(settings.descriptor("notification-fd"));
  if (lock_fd) {
    if (lock_fd == notification_fd) return failure(EINVAL, "unable to start: notification-fd and lock-fd are the same");
    Fd lock = TRY(files.open("service-lock", O_WRONLY));
    if (TRY(is_locked(lock))) {
      report::emit_as("s6-supervise", report::Level::warning,
                      "an earlier instance still holds lock-fd; the new one waits for it", name);
    }
    hand_over(std::move(lock), *lock_fd);
    plan_.lock_fd = *lock_fd;
  }
  if (!notification_fd) return Fd();
  Pipe pipe = TRY(descriptor_budget::lasting_pipe());
  best_effort(set_mode(pipe.write, shared_pipe_mode, "the notification pipe"));
  fcntl(pipe.read.get(), F_SETFL, O_NONBLOCK);
  hand_over(std::move(pipe.write), *notification_fd);
  return std::move(pipe.read);
}

}  // namespace senary
