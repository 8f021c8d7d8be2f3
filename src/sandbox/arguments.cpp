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

void add(Strings& to, const Strings& more) { to.insert(to.end(), more.begin(), more.end()); }

bool covers(const std::vector<Volume>& volumes, std::string_view destination) {
  return std::any_of(volumes.begin(), volumes.end(), [&](const Volume& one) { return one.destination == destination; });
}

Strings security_arguments(const Settings& settings, Dialect dialect) {
  Strings arguments{"--cap-drop", "ALL"};
  for (const char* capability : {"DAC_OVERRIDE", "CHOWN", "FOWNER"}) add(arguments, {"--cap-add", capability});
  if (settings.user) {
    add(arguments, {"--user", text("{}:{}", settings.user->uid, settings.user->gid)});
    // It would take the number for one of the user's subordinate ids.
    if (dialect == Dialect::rootless_podman) add(arguments, {"--userns=keep-id"});
  } else {
    add(arguments, {"--cap-add", "SETUID", "--cap-add", "SETGID"});
  }
  add(arguments, {"--security-opt", "no-new-privileges", "--pids-limit", "256"});
  return arguments;
}

std::optional<std::string> network_among(const Strings& arguments) {
  for (auto word = arguments.begin(); word != arguments.end(); ++word) {
    const size_t equals = word->find('=');
    if (word->substr(0, equals) != "--network" && word->substr(0, equals) != "--net") continue;
    if (equals != std::string::npos) return word->substr(equals + 1);
    return word + 1 == arguments.end() ? "" : word[1];
  }
  return std::nullopt;
}

Result<Strings> limit_arguments(const Settings& settings) {
  Strings arguments;
  if (!settings.cpus.empty()) add(arguments, {"--cpus", settings.cpus});
  if (settings.memory_mb != 0) add(arguments, {"--memory", text("{}m", settings.memory_mb)});
  if (settings.disk_mb != 0) add(arguments, {"--storage-opt", text("size={}m", settings.disk_mb)});
  if (!settings.no_network) return arguments;
  const auto network = network_among(settings.engine_arguments);
  if (network.value_or("none") != "none")
    return failure(EINVAL, "--no-network contradicts the network {} among the engine's arguments", quote(*network));
  // Docker refuses to be told twice.
  if (!network) add(arguments, {"--network=none"});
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
  const auto add_tmpfs = [&](const Tmpfs& mount) {
    if (covers(volumes, mount.destination)) return;
    std::string value = text("{}:{}", mount.destination, mount.options);
    if (settings.user && !mount.is_public)
      value += dialect != Dialect::docker ? ",U" : text(",uid={},gid={}", settings.user->uid, settings.user->gid);
    add(arguments, {"--tmpfs", value});
  };
  std::for_each(system_mounts.begin(), system_mounts.end(), add_tmpfs);
  if (settings.kept_files.empty()) std::for_each(scratch_mounts.begin(), scratch_mounts.end(), add_tmpfs);
  for (const Volume& volume : volumes) {
    const std::string value = TRY(volume_argument(volume));
    add(arguments, {"-v", value});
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
  variables.update(settings.variables);
  for (const auto& [name, value] : variables.values()) {
    if (!steers_engine(name)) {
      add(creation.arguments, {"-e", name});
      creation.variables.set(name, value);
    } else if (value.find_first_of("\r\n") == std::string::npos) {
      creation.input += text("{}={}\n", name, value);
    } else {
      return failure(EINVAL, "the value of {} must be a single line", name);
    }
  }
  if (!creation.input.empty()) add(creation.arguments, {"--env-file", "/dev/stdin"});
  return {};
}

Result<Strings> confinement(const Settings& settings, Dialect dialect) {
  Strings arguments = security_arguments(settings, dialect);
  add(arguments, TRY(limit_arguments(settings)));
  add(arguments, TRY(mount_arguments(settings, dialect)));
  return arguments;
}

}  // namespace

std::vector<Volume> kept_volumes(const Settings& settings) {
  std::vector<Volume> volumes;
  if (settings.kept_files.empty()) return volumes;
  if (!covers(settings.volumes, "/root")) volumes.push_back({settings.kept_files + "/home", "/root"});
  if (!covers(settings.volumes, workspace) && settings.working_directory.empty())
    volumes.push_back({settings.kept_files + "/workspace", workspace});
  return volumes;
}

std::string settings_digest(const Settings& settings) {
  Settings asked = settings;
  // A quota may be given up between asking and creating.
  asked.disk_mb = 0;
  Strings all = confinement(asked, Dialect::docker).ignoring_error();
  add(all, settings.engine_arguments);
  add(all, {settings.image, settings.ephemeral ? label::ephemeral : ""});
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

  Creation creation{{"run", "-d", "--init", "--name", name}, {}, {}};
  Strings& arguments = creation.arguments;
  for (const auto& [key, value] : labels) add(arguments, {"--label", text("{}={}", key, value)});
  add(arguments, {"-w", workspace});
  add(arguments, TRY(confinement(settings, dialect)));
  TRY(pass_variables(settings, creation));
  if (supervised) add(arguments, {"--entrypoint", mounted_senary});
  add(arguments, settings.engine_arguments);
  add(arguments, {settings.image});
  if (supervised) add(arguments, {"init"});
  add(arguments, {"sleep", "infinity"});
  return creation;
}

}  // namespace senary::sandbox
