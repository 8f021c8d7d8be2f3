#include "senary/sandbox/arguments.hpp"

#include <algorithm>
#include <array>

#include "senary/sandbox/sha256.hpp"

namespace senary::sandbox {
namespace {

struct Tmpfs {
  const char* destination;
  /// Docker mounts noexec unless told otherwise.
  const char* options;
  /// Whether every user can write there anyway.
  bool is_public;
};

constexpr std::array system_mounts{Tmpfs{"/tmp", "rw,exec,nosuid,size=512m", true},
                                   Tmpfs{"/var/tmp", "rw,noexec,nosuid,size=256m", true},
                                   Tmpfs{"/run", "rw,noexec,nosuid,size=64m", false}};
constexpr std::array scratch_mounts{Tmpfs{workspace, "rw,exec,size=10g", false},
                                    Tmpfs{"/home", "rw,exec,size=1g", false}, Tmpfs{"/root", "rw,exec,size=1g", false}};

bool covers(const std::vector<Volume>& volumes, std::string_view destination) {
  return std::any_of(volumes.begin(), volumes.end(), [&](const Volume& one) { return one.destination == destination; });
}

/// The home directory of the image's user, if it is to get a mount and no mount that was asked for provides it.
std::optional<std::string> home_to_mount(const Settings& settings) {
  if (!settings.needs.user || !settings.needs.user->mounts_home) return std::nullopt;
  const std::string& home = settings.needs.user->home;
  const Strings engine_words = split(join(settings.engine_arguments, " "), " :,=");
  for (std::string path = home; path != "/"; path = dir_name(path)) {
    if (covers(settings.volumes, path) || std::count(engine_words.begin(), engine_words.end(), path) != 0)
      return std::nullopt;
  }
  return home;
}

Strings security_arguments(const Settings& settings, Dialect dialect) {
  Strings arguments{"--cap-drop", "ALL"};
  for (const char* capability : {"DAC_OVERRIDE", "CHOWN", "FOWNER"}) append(arguments, {"--cap-add", capability});
  if (settings.user) {
    append(arguments, {"--user", text("{}:{}", settings.user->uid, settings.user->gid)});
    // Rootless podman would otherwise take the number for one of the user's subordinate ids.
    if (dialect == Dialect::rootless_podman) append(arguments, {"--userns=keep-id"});
  } else {
    append(arguments, {"--cap-add", "SETUID", "--cap-add", "SETGID"});
  }
  append(arguments, {"--security-opt", "no-new-privileges", "--pids-limit", "256"});
  return arguments;
}

Result<Strings> limit_arguments(const Settings& settings) {
  Strings arguments;
  if (!settings.cpus.empty()) append(arguments, {"--cpus", settings.cpus});
  if (settings.memory_mb != 0) append(arguments, {"--memory", text("{}m", settings.memory_mb)});
  if (settings.disk_mb != 0) append(arguments, {"--storage-opt", text("size={}m", settings.disk_mb)});
  if (!settings.no_network) return arguments;
  const auto network = engine_option(settings, "--network --net");
  if (network.value_or("none") != "none")
    return failure(EINVAL, "--no-network contradicts the network {} among the engine's arguments", quote(*network));
  // Docker refuses a network that is named twice.
  if (!network) append(arguments, {"--network=none"});
  return arguments;
}

Result<Strings> mount_arguments(const Settings& settings, Dialect dialect) {
  std::vector<Volume> volumes = kept_volumes(settings);
  if (!settings.working_directory.empty() && !covers(settings.volumes, workspace))
    volumes.push_back({settings.working_directory, workspace});
  for (const auto* group : {&settings.supervisor, &settings.volumes}) {
    for (const Volume& volume : *group) {
      if (covers(volumes, volume.destination))
        return failure(EINVAL, "two volumes would be mounted on {}", volume.destination);
      volumes.push_back(volume);
    }
  }

  Strings arguments;
  const std::optional<Owner> owner = settings.unprivileged_owner();
  const auto add_tmpfs = [&](const Tmpfs& mount) {
    if (covers(volumes, mount.destination)) return;
    std::string value = text("{}:{}", mount.destination, mount.options);
    if (settings.needs.own_init && value.starts_with("/run:")) value = "/run:rw,exec,nosuid,size=64m";
    // A tmpfs takes the mode of the directory under it, so an image's user could not rely even on /tmp.
    if (owner && (settings.needs.user || !mount.is_public))
      value += dialect != Dialect::docker ? ",U" : text(",uid={},gid={}", owner->uid, owner->gid);
    append(arguments, {"--tmpfs", value});
  };
  for (const Tmpfs& mount : system_mounts) add_tmpfs(mount);
  if (settings.kept_files.empty()) {
    for (const Tmpfs& mount : scratch_mounts) add_tmpfs(mount);
    if (const auto home = home_to_mount(settings); home && *home != "/home")
      add_tmpfs({.destination = home->c_str(), .options = "rw,exec,size=1g", .is_public = false});
  }
  for (const Volume& volume : volumes) {
    const std::string value = TRY(volume_argument(volume));
    append(arguments, {"-v", value});
  }
  return arguments;
}

/// Whether the variable would change what the engine's own process does, or which daemon it talks to.
bool steers_engine(const std::string& variable) {
  const std::string name = lowercase(variable);
  const Strings names = split("path home user logname tmpdir env bash_env shellopts ifs godebug gomaxprocs gogc");
  const Strings prefixes = split(
      "docker container _container podman _podman buildah storage_ registr cni_ netavark xdg_ dbus_ ld_ glibc_ gconv_ "
      "ssl_ ssh_ otel_ notify_ listen_");
  return name.ends_with("_proxy") || std::find(names.begin(), names.end(), name) != names.end() ||
         std::any_of(prefixes.begin(), prefixes.end(), [&](const auto& prefix) { return name.starts_with(prefix); });
}

Result<> pass_variables(const Settings& settings, Creation& creation) {
  Environment variables;
  // The engine would give a user that the image does not know the root directory.
  if (settings.user) variables.set("HOME", "/root");
  if (settings.needs.user) variables.set("HOME", settings.needs.user->home);
  variables.update(settings.variables);
  for (const auto& [name, value] : variables.values()) {
    if (!steers_engine(name)) {
      append(creation.arguments, {"-e", name});
      creation.variables.set(name, value);
    } else if (value.find_first_of("\r\n") == std::string::npos) {
      creation.input += text("{}={}\n", name, value);
    } else {
      return failure(EINVAL, "the value of {} must be a single line", name);
    }
  }
  if (!creation.input.empty()) append(creation.arguments, {"--env-file", "/dev/stdin"});
  return {};
}

Result<Strings> confinement(const Settings& settings, Dialect dialect) {
  Strings arguments = security_arguments(settings, dialect);
  append(arguments, TRY(limit_arguments(settings)));
  append(arguments, TRY(mount_arguments(settings, dialect)));
  return arguments;
}

}  // namespace

std::optional<std::string> engine_option(const Settings& settings, std::string_view spellings) {
  const Strings& words = settings.engine_arguments;
  std::optional<std::string> value;
  for (auto word = words.begin(); word != words.end(); ++word) {
    for (const auto& name : split(spellings)) {
      if (*word == name) {
        value = word + 1 == words.end() ? "" : word[1];
      } else if (word->starts_with(name + '=')) {
        value = word->substr(name.size() + 1);
      } else if (name.size() == 2 && word->starts_with(name)) {
        value = word->substr(2);
      }
    }
  }
  return value;
}

std::vector<Volume> kept_volumes(const Settings& settings) {
  std::vector<Volume> volumes;
  if (settings.kept_files.empty()) return volumes;
  if (!covers(settings.volumes, "/root")) volumes.push_back({settings.kept_files + "/home", "/root"});
  if (const auto home = home_to_mount(settings)) volumes.push_back({settings.kept_files + "/home", *home});
  if (!covers(settings.volumes, workspace) && settings.working_directory.empty())
    volumes.push_back({settings.kept_files + "/workspace", workspace});
  return volumes;
}

std::string settings_digest(const Settings& settings) {
  Settings asked = settings;
  // A quota may be given up between asking and creating.
  asked.disk_mb = 0;
  asked.needs = {};
  Strings all = confinement(asked, Dialect::docker).ignoring_error();
  append(all, settings.engine_arguments);
  append(all, {settings.image, settings.ephemeral ? label::ephemeral : ""});
  return sha256(pack_strings(all)).substr(0, 16);
}

Result<Creation> plan_creation(const Settings& settings, Dialect dialect, const std::string& name,
                               const std::string& attempt) {
  const bool supervised = !settings.supervisor.empty();
  Labels labels = settings.task.labels();
  labels[label::settings] = settings_digest(settings);
  if (settings.ephemeral) labels[label::ephemeral] = "1";
  if (supervised) labels[label::supervised] = "1";
  if (!attempt.empty()) labels[label::attempt] = attempt;

  Creation creation{.arguments = {"run", "-d"}, .variables = {}, .input = {}};
  Strings& arguments = creation.arguments;
  // An engine can be configured to add its init by default.
  append(arguments, {settings.needs.own_init ? "--init=false" : "--init", "--name", name});
  for (const auto& [key, value] : labels) append(arguments, {"--label", text("{}={}", key, value)});
  append(arguments, {"-w", workspace});
  append(arguments, TRY(confinement(settings, dialect)));
  TRY(pass_variables(settings, creation));
  if (supervised) append(arguments, {"--entrypoint", mounted_senary});
  if (!settings.needs.entry_point.empty()) append(arguments, {"--entrypoint", settings.needs.entry_point});
  append(arguments, settings.engine_arguments);
  append(arguments, {settings.image});
  if (supervised) append(arguments, {"init"});
  append(arguments, {"sleep", "infinity"});
  return creation;
}

}  // namespace senary::sandbox
