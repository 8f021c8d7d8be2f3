#pragma once

#include "senary/supervisor/file_settings.hpp"
#include "senary/supervisor/service_files.hpp"
#include "senary/sys/spawn.hpp"

namespace senary {

enum class Script { run, finish, ready_check, health_check };

/// Gives `request` the identity and the variables of a user. `environment` must live as long as the request.
void run_as_user(SpawnRequest& request, Environment& environment, const Identity& identity);

/// Puts together the start of one of a service's scripts.
class Launch {
 public:
  Launch(Script script, FdView dir, Strings arguments);
  Launch(const Launch&) = delete;
  Launch& operator=(const Launch&) = delete;

  Script script() const { return script_; }
  void redirect(FdView from, int to) { request_.redirections.push_back({from, to}); }
  /// For a descriptor that only the child is to have.
  void hand_over(Fd from, int to);

  void record_birth_in(Fd record) {
    request_.birth_record = record.get();
    handed_over_.push_back(std::move(record));
  }

  /// Applies `run-as`, and `owner` if the service is a user's.
  Result<> choose_identity(const FileSettings& settings, std::optional<uid_t> owner);

  /// Applies `flag-newpidns`, `lock-fd` and `notification-fd`. Returns the notification pipe, if there is to be one.
  Result<Fd> prepare_run(const FileSettings& settings, const ServiceFiles& files, const std::string& name);

  Result<Child> start() const { return start_child(request_); }

 private:
  Script script_;
  SpawnRequest request_;
  Environment environment_;
  std::vector<Fd> handed_over_;
};

}  // namespace senary
