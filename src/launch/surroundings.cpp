#include "senary/launch/surroundings.hpp"

#include <unistd.h>

#include <algorithm>
#include <climits>

#include "senary/container/run_directory.hpp"
#include "senary/launch/expansion.hpp"
#include "senary/sys/directory.hpp"
#include "senary/sys/report.hpp"
#include "senary/sys/trust.hpp"

namespace senary::launch {
namespace {

/// Who else has a say in where `path` leads, as far as it exists.
Result<OtherWriters> other_writers_on(std::string path) {
  while (!exists(cwd, path, Links::refuse)) path = dir_name(path);
  return TRY(trace_path(cwd, path)).writers;
}

std::pair<std::string, std::string> split_assignment(const std::string& assignment) {
  const size_t equals = assignment.find('=');
  return {assignment.substr(0, equals), assignment.substr(equals + 1)};
}

/// Whether senary reads the variable while it is root.
bool steers_launcher(const ServiceSpec& spec, const std::string& name) {
  const auto is_its = [&](const std::string& secret) { return name == secret || name == secret + "_FILE"; };
  return name.starts_with("SENARY_") || std::any_of(spec.secrets.begin(), spec.secrets.end(), is_its);
}

/// Sets those of `--env` that steer the launcher, or the rest.
Result<> set_variables(const ServiceSpec& spec, bool those_that_steer, Environment& environment, Withheld& withheld) {
  // The former may refer to earlier ones of the rest, as far as those can be had yet.
  Environment known = environment;
  for (const std::string& assignment : spec.variables) {
    const auto [name, written] = split_assignment(assignment);
    const bool is_due = steers_launcher(spec, name) == those_that_steer;
    if (!is_due && !those_that_steer) continue;
    const auto value = expand(written, known);
    if (!value && is_due) return within("--env " + name, value.error());
    known.unset(name);
    if (value) known.set(name, *value);
    if (!is_due) continue;
    environment.set(name, *value);
    withheld.variables.unset(name);
  }
  return {};
}

}  // namespace

Result<std::string> working_directory() {
  auto path = read_file(cwd, run_path("s6/workdir"), PATH_MAX);
  if (path.failed_with(ENOENT)) return {};
  if (!path) return path.error();
  if (path->ends_with('\n')) path->pop_back();
  return path;
}

Result<std::string> enter_working_directory() {
  std::string path = TRY(working_directory());
  if (!path.empty() && chdir(path.c_str()) != 0) return os_error("enter the working directory {}", path);
  return path;
}

Result<std::optional<Identity>> user_to_become(const std::string& who) {
  if (who.empty() || !is_root()) return std::optional<Identity>();
  Identity user = TRY(resolve_service_user(who));
  if (user.uid == 0 && user.name != "root") return failure(EPERM, "{} has uid 0; give it another", quote(who));
  return std::optional(std::move(user));
}

void set_known_variables(const ServiceSpec& spec, Environment& environment) {
  for (const std::string& assignment : spec.variables) {
    const auto [name, written] = split_assignment(assignment);
    const auto value = expand(written, environment);
    environment.unset(name);
    if (value) environment.set(name, *value);
  }
}

Result<Environment> option_variables(const ServiceSpec& spec, Withheld* with_files) {
  Environment environment = TRY(with_container_environment());
  if (const auto user = has_variables(spec.user) ? std::nullopt : user_to_become(spec.user).ignoring_error())
    describe_identity(*user, environment);
  if (with_files != nullptr) {
    TRY(load_env_files(environment, *with_files, spec.env_files,
                       spec.directory.empty() ? TRY(working_directory()) : spec.directory));
    Environment all = environment;
    all.update(with_files->variables);
    set_known_variables(spec, all);
    with_files->variables = std::move(all);
  }
  set_known_variables(spec, environment);
  return environment;
}

Result<> check_variables(const ServiceSpec& spec) {
  Withheld all;
  // A file that cannot be read yet may be there by the time of the run.
  if (!option_variables(spec, &all)) return {};
  for (const std::string& secret : spec.secrets) all.variables.set(secret, "secret");
  for (const std::string& assignment : spec.variables) {
    const auto [name, written] = split_assignment(assignment);
    const auto value = expand(written, all.variables);
    if (!value) return within("--env " + name, value.error());
    all.variables.set(name, *value);
  }
  return {};
}

Result<ServiceSpec> resolve(ServiceSpec spec) {
  // The first ones say where the files are. The schedule is root's to keep, so it takes nothing from a user's file.
  for (const char* stage : {"user", "cwd env-file log", "schedule", "ready health pid-file"}) {
    std::optional<Environment> variables;
    for (const std::string& name : split(stage)) {
      const SpecOption& option = *find_spec_option(name);
      if (!has_variables(join(values_of(spec, option), " "))) continue;
      Withheld withheld;
      if (!variables) {
        variables =
            TRY(option_variables(spec, is_listed("user", stage) || is_listed("cwd", stage) ? nullptr : &withheld));
        if (is_listed("ready", stage)) variables = withheld.variables;
      }
      TRY(expand_option(spec, option, *variables));
    }
  }
  return spec;
}

Result<Environment> enter_surroundings(const ServiceSpec& spec, const std::optional<Identity>& user) {
  Environment environment = TRY(with_container_environment());
  // As under Docker, a user may run in the container's working directory without the right to enter it.
  const std::string directory = spec.directory.empty() ? TRY(enter_working_directory()) : spec.directory;
  // The files come after this, so that they may set HOME or refer to it.
  if (user) describe_identity(*user, environment);
  Withheld withheld;
  for (const auto& warning : TRY(load_env_files(environment, withheld, spec.env_files, directory)))
    report::warning("{}", warning);
  TRY(set_variables(spec, true, environment, withheld));
  TRY(load_secrets(environment, withheld, spec.secrets, directory));
  if (user) TRY(become(*user, {.keep_groups = is_true(environment.get("SENARY_KEEP_GROUPS").value_or(""))}));
  if (is_root() && !withheld.file.empty()) return withheld.refusal(spec.command.empty() ? "it" : spec.command[0]);
  restore_user_path(environment);
  environment.update(withheld.variables);
  TRY(set_variables(spec, false, environment, withheld));
  if (!spec.directory.empty() && chdir(directory.c_str()) != 0) return os_error("enter {}", directory);
  return environment;
}

Result<> prepare_log_directory(std::string dir, const std::string& who) {
  while (dir.size() > 1 && dir.ends_with('/')) dir.pop_back();
  std::optional<Identity> user;
  if (geteuid() == 0) {
    if (!who.empty()) user = TRY(resolve_service_user(who));
    const OtherWriters writers = TRY(other_writers_on(dir));
    if (writers.owner && (!user || user->uid != *writers.owner)) user = TRY(identity_of(*writers.owner));
    if (writers.shared && !user) user = TRY(identity_of_nobody());
    if (writers.any()) TRY(become(*std::exchange(user, std::nullopt)));
  }
  if (exists(cwd, dir)) return {};
  TRY(make_directories(cwd, dir_name(dir)));
  const Fd made = TRY(make_directory(cwd, dir, 0700));
  if (!user) return {};
  TRY(set_owner(made, {.uid = user->uid, .gid = user->gid}, dir));
  return become(*user);
}

}  // namespace senary::launch
