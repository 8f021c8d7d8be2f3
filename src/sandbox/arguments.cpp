#include "senary/sandbox/arguments.hpp"

#include "senary/sandbox/isolation.hpp"
#include "senary/sandbox/mounts.hpp"
#include "senary/sandbox/sha256.hpp"

namespace senary::sandbox {
namespace {

Strings security_arguments(const Settings& settings, Dialect dialect) {
  Strings arguments{"--cap-drop", "ALL"};
  for (const auto& capability : granted_capabilities(settings)) append(arguments, {"--cap-add", capability});
  if (settings.user) {
    append(arguments, {"--user", text("{}:{}", settings.user->uid, settings.user->gid)});
    // Rootless podman would otherwise take the number for one of the user's subordinate ids.
    if (dialect.is_rootless) append(arguments, {"--userns=keep-id"});
  }
  append(arguments, {"--security-opt", "no-new-privileges", "--pids-limit", text("{}", most_pids)});
  return arguments;
}

Result<Strings> limit_arguments(const Settings& settings) {
  Strings arguments;
  if (!settings.cpus.empty()) append(arguments, {"--cpus", settings.cpus});
  if (settings.memory_mb != 0) append(arguments, {"--memory", text("{}m", settings.memory_mb)});
  if (settings.disk_mb != 0 && !settings.has_no_quotas)
    append(arguments, {"--storage-opt", text("size={}m", settings.disk_mb)});
  if (!settings.no_network) return arguments;
  const auto network = settings.engine_option("--network --net");
  if (network.value_or("none") != "none")
    return failure(EINVAL, "--no-network contradicts the network {} among the engine's arguments", quote(*network));
  // Docker refuses a network that is named twice.
  if (!network) append(arguments, {"--network=none"});
  return arguments;
}

Labels labels_for(const Settings& settings, const std::string& attempt) {
  Strings names;
  for (const auto& [name, value] : settings.variables.values()) names.push_back(name);
  Labels labels = settings.task.labels();
  // An image's own labels would show through where one of these were left out.
  labels.insert({{label::task_digest, ""}, {label::profile_digest, ""}});
  labels[label::no_network] = text("{:d}", settings.no_network);
  labels[label::engine_arguments] = engine_arguments_digest(settings);
  labels[label::variables] = join(names, ",");
  labels[label::disk] = text("{}", settings.disk_mb);
  labels[label::fresh] = text("{:d}", settings.fresh);
  labels[label::ephemeral] = text("{:d}", settings.ephemeral);
  labels[label::supervised] = text("{:d}", !settings.supervisor.empty());
  if (!attempt.empty()) labels[label::attempt] = attempt;
  return labels;
}

/// The engine's own arguments, the image and the command.
Strings closing_arguments(const Settings& settings, const Environment& parcels) {
  const bool is_supervised = !settings.supervisor.empty();
  const Strings entry_point = is_supervised ? Strings{mounted_senary, "init"} : settings.needs.entry_point;
  const std::string unpacking = unpacking_script(parcels);
  Strings command;
  if (!unpacking.empty()) command = {"sh", "-c", unpacking + R"(exec "$@")", "sh"};
  if (!command.empty() || is_supervised || settings.needs.replaces_entry_point) append(command, entry_point);

  Strings arguments = settings.engine_arguments;
  if (!command.empty()) {
    append(arguments, {"--entrypoint", command[0]});
    command.erase(command.begin());
  }
  append(arguments, {settings.image});
  append(arguments, command);
  append(arguments, {"sleep", "infinity"});
  return arguments;
}

}  // namespace

Strings granted_capabilities(const Settings& settings) {
  if (settings.user ? settings.user->uid != 0 : settings.needs.is_unprivileged) return {};
  return split(settings.user ? "DAC_OVERRIDE CHOWN FOWNER" : "DAC_OVERRIDE CHOWN FOWNER SETUID SETGID");
}

std::string engine_arguments_digest(const Settings& settings) {
  if (settings.engine_arguments.empty()) return "";
  return sha256(pack_strings(settings.engine_arguments) + pack_strings(settings.engine_inputs)).substr(0, 32);
}

Result<Creation> plan_creation(const Settings& settings, Dialect dialect, const std::string& name,
                               const std::string& attempt) {
  // An engine can be configured to add its init by default.
  Strings arguments{"run", "-d", settings.needs.own_init ? "--init=false" : "--init", "--name", name};
  for (const auto& [key, value] : labels_for(settings, attempt))
    append(arguments, {"--label", text("{}={}", key, value)});
  append(arguments, {"-w", workspace});
  append(arguments, security_arguments(settings, dialect));
  append(arguments, TRY(limit_arguments(settings)));
  const Strings mounts = TRY(mount_arguments(settings, dialect));
  append(arguments, mounts);
  append(arguments, isolating_arguments(dialect));
  append(arguments, undoing_arguments(settings, dialect, mounts));
  Shipment variables = ship_variables(settings, dialect);
  for (const auto& [parcel, value] : variables.parcels.values()) append(arguments, {"-e", parcel});
  if (!variables.file.empty()) append(arguments, {"--env-file", "/dev/stdin"});
  append(arguments, closing_arguments(settings, variables.parcels));
  return Creation{std::move(arguments), std::move(variables)};
}

}  // namespace senary::sandbox
