#include "senary/sandbox/isolation.hpp"

#include <algorithm>

namespace senary::sandbox {
namespace {

constexpr const char* keep_groups = "run.oci.keep_original_groups";

bool mounts_on(const Strings& arguments, const std::string& path) {
  return std::any_of(arguments.begin(), arguments.end(), [&](const std::string& argument) {
    const Strings fields = split(argument, ":");
    // A tmpfs has its destination first, and a volume second.
    return fields.size() > 1 && (fields[1].starts_with('/') ? fields[1] : fields[0]) == path;
  });
}

/// podman starts a container's /etc/hosts with a copy of the host's.
Strings without_host_names(const Settings& settings, Dialect dialect, const Strings& own_mounts) {
  const bool is_callers = settings.engine_option("--add-host --no-hosts --hosts-file --pod --uts") ||
                          settings.engine_mentions(hosts_path) || mounts_on(own_mounts, hosts_path);
  if (is_callers) return {};
  if (dialect.is_remote || settings.hosts_file.empty()) return {"--no-hosts"};
  return {"--hostname", "sandbox", "-v", text("{}:{}:ro", settings.hosts_file, hosts_path)};
}

}  // namespace

bool is_basic_variable(std::string_view name) { return is_listed(name, "PATH TERM HOME HOSTNAME container"); }

Strings without_default_mounts(Dialect dialect) {
  return dialect.is_podman && !dialect.is_remote ? Strings{"--default-mounts-file=/dev/null"} : Strings();
}

Strings isolating_arguments(Dialect dialect) {
  Strings arguments{"--ipc=private", "--cgroupns=private"};
  if (!dialect.is_podman) return arguments;
  append(arguments, {"--pid=private", "--uts=private", "--http-proxy=false", "--systemd=false"});
  if (!dialect.is_remote) append(arguments, {"--env-host=false"});
  append(arguments, without_default_mounts(dialect));
  return arguments;
}

HostAdditions find_additions(const Container& probe, const Image& image, Dialect dialect) {
  HostAdditions additions{.shares_network = probe.network == "host" || probe.network.find(':') != std::string::npos,
                          .keeps_groups = probe.annotations.contains(keep_groups)};
  for (const auto& [name, value] : probe.variables.values()) {
    // The engine sets HOME and HOSTNAME only at a start, so here they come from the host's settings.
    const bool is_engines = is_basic_variable(name) && (value.empty() || !is_listed(name, "HOME HOSTNAME"));
    if (!is_engines && image.variables.get(name) != value)
      additions.variables.set(name, image.variables.get(name).value_or(""));
  }
  // Docker adds no mount, and those that it shows are the image's volumes.
  if (!dialect.is_podman) return additions;
  additions.paths = probe.devices;
  for (const Mount& mount : probe.mounts) additions.paths.push_back(mount.destination);
  return additions;
}

Strings undoing_arguments(const Settings& settings, Dialect dialect, const Strings& own_mounts) {
  const HostAdditions& additions = settings.additions;
  Strings arguments;
  for (const auto& [name, value] : additions.variables.values())
    arguments.push_back(dialect.is_podman ? "--unsetenv=" + name : text("--env={}={}", name, value));
  if (!dialect.is_podman) {
    // Even with no network, Docker copies the host's name servers and domains.
    if (settings.no_network) append(arguments, {"--dns=0.0.0.0", "--dns-search=."});
    return arguments;
  }
  for (const auto& path : additions.paths) {
    if (!mounts_on(own_mounts, path) && !settings.engine_mentions(path))
      arguments.push_back(text("{}{}", mask_option, path));
  }
  if (additions.shares_network && !settings.no_network && !settings.engine_option("--network --net --pod"))
    arguments.emplace_back("--network=private");
  if (additions.keeps_groups && !settings.engine_mentions("keep-groups"))
    arguments.push_back(text("--annotation={}=0", keep_groups));
  append(arguments, without_host_names(settings, dialect, own_mounts));
  return arguments;
}

}  // namespace senary::sandbox
