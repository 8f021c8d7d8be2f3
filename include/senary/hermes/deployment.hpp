#pragma once

#include "senary/account/acting_as.hpp"
#include "senary/hermes/multiplexing.hpp"
#include "senary/hermes/slot_content.hpp"

namespace senary::hermes {

/// While it lives, root's file operations have the service user's rights, except inside a Scope.
/// For any other caller, nothing changes.
class Rights {
 public:
  static Result<Rights> of(const Identity& user);

  /// A stretch of code with other rights. Scopes nest.
  class [[nodiscard]] Scope {
   public:
    Scope(Rights& rights, uid_t uid) : rights_(rights), previous_(rights.current_) { rights_.assume(uid); }
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope() { rights_.assume(previous_); }

   private:
    Rights& rights_;
    uid_t previous_;
  };

  const Identity& user() const { return user_; }

 private:
  explicit Rights(const Identity& user) : user_(user), current_(user.uid) {}
  /// Ends the process if it cannot, rather than go on as root.
  void assume(uid_t uid);

  Identity user_;
  uid_t current_;
  std::optional<ActingAs> guard_;
};

/// Where gateways live, as the caller gave it. Whatever is absent has its default.
struct DeploymentOptions {
  std::optional<std::string> home;
  std::optional<std::string> scan_dir;
  std::optional<std::string> user;
  std::optional<std::string> template_dir;
  bool make_scan_dir = false;
  bool forces_multiplexing = false;
};

/// The home that is given, else the one that HERMES_HOME belongs to, else /opt/data.
Result<std::string> find_home(const std::optional<std::string>& given = std::nullopt);

/// $S6_PROFILE_GATEWAY_SCANDIR, else where this Hermes keeps its slots.
Result<std::string> find_scan_path(const Release& release);

/// A home, a scan directory and a service user. While it lives, the process has that user's Rights.
class Deployment {
 public:
  static Result<Deployment> open(const DeploymentOptions& options);

  /// Absolute, with no final slash.
  const std::string& home() const { return home_; }
  const std::string& scan_path() const { return scan_path_; }
  /// Not open if there is no such directory.
  const Fd& scan_dir() const { return scan_dir_; }
  const Identity& user() const { return rights_.user(); }

  Rights::Scope as(uid_t uid) { return {rights_, uid}; }
  /// The rights to add and remove slots: the service user's if those suffice.
  Rights::Scope as_scan_writer() { return as(scan_writer_); }

  /// The template, read at the first call.
  Result<const std::string*> slot_template();
  /// The files of a new slot's data/.
  std::map<std::string, std::string> slot_data(const std::string& profile, bool has_profile) const;

  /// The profile whose gateway the container's CMD is, which no supervisor may then replace; else empty.
  const std::string& cmd_profile();
  bool is_run_by_cmd(const std::string& profile) { return cmd_profile() == profile; }

  /// Read at the first call.
  const Multiplexing& multiplexing();

  /// Sends letters as `control_scanner` does. ENXIO, and a message that names the directory, if no scanner runs.
  Result<bool> tell_scanner(std::string_view letters);

 private:
  explicit Deployment(Rights rights) : rights_(std::move(rights)) {}

  std::string find_cmd_profile();

  Rights rights_;
  Release release_;
  std::string home_;
  std::string scan_path_;
  std::string template_path_;
  /// How `gateway exec` finds the service user again.
  std::string user_name_;
  std::string executable_;
  Fd scan_dir_;
  uid_t scan_writer_ = 0;
  std::optional<Result<std::string>> template_;
  std::optional<std::string> cmd_profile_;
  bool forces_multiplexing_ = false;
  std::optional<Multiplexing> multiplexing_;
};

}  // namespace senary::hermes
