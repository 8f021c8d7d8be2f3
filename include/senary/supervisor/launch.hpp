#pragma once

#include "senary/supervisor/file_settings.hpp"
#include "senary/supervisor/supervise_dir.hpp"
#include "senary/sys/spawn.hpp"

namespace senary {

enum class Script { run, finish, ready_check, health_check };

/// How a script is to be started. It is plain data, so that another process can be asked to do it.
struct LaunchPlan {
  Strings arguments;
  std::vector<Redirection> redirections = {};
  std::optional<Identity> identity = {};
  /// Replaces PATH unless it is empty.
  std::string search_path = {};
  /// The child's descriptor that it locks before the exec, or -1.
  int lock_fd = -1;
  int birth_record = -1;
  bool new_pid_namespace = false;

  /// Starts the script in `dir`, as a child of this process. If `gate` is given, the child calls it first.
  Result<Child> start(FdView dir, const std::function<Result<>()>& gate = {}) const;
};

/// Puts together the plan for one of a service's scripts, and holds the descriptors that the plan names.
class Launch {
 public:
  Launch(Script script, Strings arguments);

  Script script() const { return script_; }
  const LaunchPlan& plan() const { return plan_; }
  void redirect(FdView from, int to) { plan_.redirections.push_back({.from = from, .to = to}); }
  /// For a descriptor that only the child is to have.
  void hand_over(Fd from, int to);

  void record_birth_in(Fd record) {
    plan_.birth_record = record.get();
    handed_over_.push_back(std::move(record));
  }

  /// Applies `run-as`, and `owner` if the service is a user's.
  Result<> choose_identity(const FileSettings& settings, std::optional<uid_t> owner);

  /// Applies `flag-newpidns`, `lock-fd` and `notification-fd`. Returns the notification pipe, if there is to be one.
  Result<Fd> prepare_run(const FileSettings& settings, const SuperviseDir& files, const std::string& name);

 private:
  Script script_;
  LaunchPlan plan_;
  std::vector<Fd> handed_over_;
};

}  // namespace senary
