#include "senary/hermes/deployment.hpp"

#include <unistd.h>

#include <algorithm>

#include "senary/client/scan_dir.hpp"
#include "senary/container/run_directory.hpp"
#include "senary/hermes/boot.hpp"
#include "senary/hermes/profiles.hpp"
#include "senary/hermes/slots.hpp"
#include "senary/protocol/notes.hpp"
#include "senary/sys/directory.hpp"
#include "senary/sys/processes.hpp"
#include "senary/sys/report.hpp"

namespace senary::hermes {
namespace {

std::string variable_or(const char* name, std::string_view fallback) {
  return std::string(variable(name).empty() ? fallback : variable(name));
}

/// Links are left as they are, so that the gateway sees its home by the name that it was given.
Result<std::string> tidy_path(const std::string& path) {
  if (path.empty()) return failure(EINVAL, "the home is an empty string");
  if (path.find('\n') != std::string::npos)
    return failure(EINVAL, "the home {} has a line break in its name", quote(path));
  Strings parts = split(path.starts_with('/') ? path : text("{}/{}", TRY(real_path(".")), path), "/");
  std::erase(parts, ".");
  return text("/{}", join(parts, "/"));
}

Result<Identity> find_user(const std::optional<std::string>& given) {
  if (own_uid() == 0) {
    auto user = resolve_identity(given.value_or(service_user));
    if (user || given) return user;
    return failure(user.error().code, "{}; name the service user with --user", user.error().message);
  }
  if (given && TRY(resolve_identity(*given)).uid != own_uid()) {
    return failure(EPERM, "unable to manage gateways for {}: only root can act for another user", quote(*given));
  }
  const Account account = AccountFiles().account(own_uid()).ignoring_error();
  return Identity{own_uid(), own_gid(), current_groups(), account.name, account.home};
}

std::string default_template(const std::string& executable) {
  const std::string beside = dir_name(dir_name(executable)) + "/etc/senary/gateway";
  const auto info = inspect(cwd, beside);
  const bool may_exist = info ? S_ISDIR(info->st_mode) : !is_absent(info);
  return !beside.starts_with("//") && may_exist ? beside : "/etc/senary/gateway";
}

bool can_write(const Identity& user, const FileInfo& dir) {
  const bool in_group = std::find(user.groups.begin(), user.groups.end(), dir.st_gid) != user.groups.end();
  return dir.st_uid == user.uid || (dir.st_mode & (in_group ? S_IWGRP : S_IWOTH)) != 0;
}

}  // namespace

Result<Rights> Rights::of(const Identity& user) {
  Rights rights(user);
  rights.guard_.emplace(TRY(ActingAs::user(user)));
  return rights;
}

void Rights::assume(uid_t uid) {
  if (std::exchange(current_, uid) == uid || own_uid() != 0) return;
  guard_.reset();
  if (uid == 0) return;
  const auto identity = uid == user_.uid ? Result<Identity>(user_) : identity_of(uid);
  auto guard = identity ? ActingAs::user(*identity) : Result<ActingAs>(identity.error());
  if (!guard) {
    report::emit(report::Level::fatal, guard.error().message);
    _exit(1);
  }
  guard_.emplace(std::move(*guard));
}

Result<std::string> find_home(const std::optional<std::string>& given) {
  if (given) return tidy_path(*given);
  const std::string home = TRY(tidy_path(variable_or("HERMES_HOME", "/opt/data")));
  // Hermes points the variable at the active profile.
  const std::string parent = dir_name(home);
  return base_name(parent) == "profiles" ? dir_name(parent) : home;
}

Result<std::string> find_scan_path(const Release& release) {
  if (release.scan_path == root_scan_path || !variable("S6_PROFILE_GATEWAY_SCANDIR").empty())
    return default_scan_path();
  if (!release.scan_path.empty()) return release.scan_path;
  return failure(ENOTSUP, "unable to find the slots of this Hermes: {}: {}; use hermes gateway, or give --scandir",
                 release.doubtful_file, release.doubt);
}

Result<Deployment> Deployment::open(const DeploymentOptions& options) {
  const std::string home = TRY(find_home(options.home));
  const Identity user = TRY(find_user(options.user));
  const std::string executable = own_executable();
  const std::string template_path = options.template_dir ? *options.template_dir : default_template(executable);
  const Release release = identify_release();
  const std::string scan_path = options.scan_dir ? *options.scan_dir : TRY(find_scan_path(release));
  if (options.make_scan_dir) TRY(make_directories(cwd, scan_path));
  auto scan_dir = open_directory(cwd, scan_path);
  if (!scan_dir && !scan_dir.failed_with(ENOENT)) return scan_dir.error();

  Deployment deployment(TRY(Rights::of(user)));
  deployment.release_ = release;
  deployment.forces_multiplexing_ = options.forces_multiplexing;
  deployment.home_ = home;
  deployment.scan_path_ = scan_path;
  deployment.template_path_ = template_path;
  deployment.executable_ = executable;
  deployment.user_name_ = user.name.empty() ? text("{}:{}", user.uid, user.gid) : options.user.value_or(user.name);
  deployment.scan_writer_ = scan_dir && can_write(user, TRY(inspect(*scan_dir))) ? user.uid : own_uid();
  deployment.scan_dir_ = std::move(scan_dir).ignoring_error();
  return deployment;
}

Result<const std::string*> Deployment::slot_template() {
  if (!template_) {
    const auto caller = as(own_uid());
    template_.emplace(load_template(template_path_));
  }
  const Result<std::string>& loaded = *template_;
  if (!loaded) return loaded.error();
  return &*loaded;
}

std::map<std::string, std::string> Deployment::slot_data(const std::string& profile, bool has_profile) const {
  std::map<std::string, std::string> data{{"profile", profile},
                                          {"home", home_},
                                          {"logs", log_directory(home_, profile)},
                                          {"user", user_name_},
                                          {"senary", executable_}};
  if (has_profile) data[follows_profile] = "";
  return data;
}

std::string Deployment::find_cmd_profile() {
  const auto caller = as(own_uid());
  const auto named = home_ == find_home().ignoring_error() ? inspect_boot().unsupervised_gateway() : std::nullopt;
  if (!named || !named->empty()) return named.value_or("");
  const std::string own_home =
      tidy_path(container_variable("HERMES_HOME").ignoring_error().value_or("")).ignoring_error();
  if (dir_name(own_home) == home_ + "/profiles") return std::string(base_name(own_home));
  if (!container_variable("HERMES_S6_SUPERVISED_CHILD").ignoring_error().value_or("").empty()) return default_profile;
  const auto user = as(this->user().uid);
  // The boot has marked the slot, and another profile may have become the active one since.
  for (const auto& profile : list_slots(*this).ignoring_error()) {
    if (exists(scan_dir_, text("{}/{}", slot_entry(profile), elsewhere_file))) return profile;
  }
  return active_profile(home_);
}

const std::string& Deployment::cmd_profile() {
  if (!cmd_profile_) cmd_profile_ = find_cmd_profile();
  return *cmd_profile_;
}

const Multiplexing& Deployment::multiplexing() {
  if (!multiplexing_) multiplexing_.emplace(home_, release_, forces_multiplexing_);
  return *multiplexing_;
}

Result<bool> Deployment::tell_scanner(std::string_view letters) {
  const auto tell_as = [&](uid_t uid) {
    const auto rights = as(uid);
    return control_scanner(scan_dir_, letters);
  };
  Result<bool> told = scan_dir_ ? tell_as(scan_writer_) : Error{ENXIO, ""};
  if (told.failed_with(EACCES)) {
    // The user was given the scan directory, but not the scanner.
    const auto own = inspect(scan_dir_, ".s6-svscan", Links::refuse);
    if (own && S_ISDIR(own->st_mode)) told = tell_as(own->st_uid);
  }
  if (told) return told;
  if (told.failed_with(ENXIO))
    return failure(ENXIO, "no scanner is running on {}: supervisor not listening", scan_path_);
  return failure(told.error().code, "{}: {}{}", scan_path_, told.error().message,
                 told.failed_with(EACCES) ? text("; as root, run: senary delegate {}", user_name_) : "");
}

}  // namespace senary::hermes
