#include "senary/sandbox/mounts.hpp"

#include <algorithm>

namespace senary::sandbox {
namespace {

struct Tmpfs {
  std::string destination;
  /// Docker mounts noexec unless told otherwise.
  const char* options;
  uint64_t size_mb;
  /// Its weight when they have to share a memory limit.
  unsigned share;
  /// Whether every user can write there anyway.
  bool is_public = false;
};

/// The engine mounts it by itself.
constexpr const char* shared_memory = "/dev/shm";

bool covers(const std::vector<Volume>& volumes, std::string_view destination) {
  return std::any_of(volumes.begin(), volumes.end(), [&](const Volume& one) { return one.destination == destination; });
}

/// The home directory of the image's user, if it is to get a mount and no mount that was asked for provides it.
std::optional<std::string> home_to_mount(const Settings& settings) {
  if (!settings.needs.user || !settings.needs.user->mounts_home) return std::nullopt;
  const std::string& home = settings.needs.user->home;
  for (std::string path = home; path != "/"; path = dir_name(path)) {
    if (covers(settings.volumes, path) || settings.engine_mentions(path)) return std::nullopt;
  }
  return home;
}

/// 0 if there is no limit.
uint64_t memory_limit_mb(const Settings& settings) {
  const auto given = settings.engine_option("--memory -m");
  if (!given) return settings.memory_mb;
  const std::string size = lowercase(*given);
  const size_t digits = std::min(size.find_first_not_of("0123456789."), size.size());
  const size_t unit = digits == size.size() ? 0 : std::string_view("bkmg").find(size[digits]);
  const uint64_t thousandths = parse_thousandths(size.substr(0, digits)).value_or(0);
  if (unit == 0) return parse_unsigned(size.substr(0, digits), UINT64_MAX).value_or(0) >> 20U;
  return unit > 3 ? 0 : (thousandths << (10 * unit)) / 1000 >> 20U;
}

/// The workspace comes last, and gets what the others cannot use.
void fit_into(uint64_t memory_mb, std::vector<Tmpfs>& mounts) {
  constexpr uint64_t least_for_processes = 32;
  const uint64_t for_processes = std::min(std::max(memory_mb / 4, least_for_processes), memory_mb * 3 / 4);
  uint64_t left = memory_mb - for_processes;
  unsigned shares = 0;
  for (const Tmpfs& mount : mounts) shares += mount.share;
  for (Tmpfs& mount : mounts) {
    // A size of 0 would mean no limit.
    mount.size_mb = std::clamp<uint64_t>(left * mount.share / std::max(shares, 1U), 1, mount.size_mb);
    left -= std::min(left, mount.size_mb);
    shares -= mount.share;
  }
}

std::vector<Tmpfs> wanted_tmpfs(const Settings& settings, const std::vector<Volume>& volumes) {
  std::vector<Tmpfs> mounts{{"/tmp", "exec,nosuid", 512, 3, true},
                            {"/var/tmp", "noexec,nosuid", 256, 1, true},
                            {"/run", settings.needs.own_init ? "exec,nosuid" : "noexec,nosuid", 64, 1}};
  const uint64_t memory_mb = memory_limit_mb(settings);
  if (memory_mb != 0 && !settings.engine_option("--shm-size --ipc --pod")) mounts.push_back({shared_memory, "", 64, 1});
  if (settings.kept_files.empty()) {
    mounts.insert(mounts.end(), {{"/home", "exec", 1024, 1}, {"/root", "exec", 1024, 2}});
    if (const auto home = home_to_mount(settings); home && *home != "/home") mounts.push_back({*home, "exec", 1024, 2});
    mounts.push_back({workspace, "exec", 10240, 10});
  }
  std::erase_if(mounts, [&](const Tmpfs& mount) { return covers(volumes, mount.destination); });
  if (memory_mb != 0) fit_into(memory_mb, mounts);
  return mounts;
}

}  // namespace

std::vector<Volume> kept_volumes(const Settings& settings) {
  std::vector<Volume> volumes;
  if (settings.kept_files.empty()) return volumes;
  if (!covers(settings.volumes, "/root")) volumes.push_back({settings.kept_files + "/home", "/root"});
  if (const auto home = home_to_mount(settings)) volumes.push_back({settings.kept_files + "/home", *home});
  if (!covers(settings.volumes, workspace) && settings.working_directory.empty())
    volumes.push_back({settings.kept_files + "/workspace", workspace});
  return volumes;
}

Result<std::vector<Volume>> wanted_volumes(const Settings& settings) {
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
  return volumes;
}

Result<Strings> mount_arguments(const Settings& settings, Dialect dialect) {
  const std::vector<Volume> volumes = TRY(wanted_volumes(settings));
  const std::optional<Owner> owner = settings.unprivileged_owner();
  Strings arguments;
  for (const Tmpfs& mount : wanted_tmpfs(settings, volumes)) {
    if (mount.destination == shared_memory) {
      append(arguments, {"--shm-size", text("{}m", mount.size_mb)});
      continue;
    }
    std::string value = text("{}:rw,{},size={}m", mount.destination, mount.options, mount.size_mb);
    // A tmpfs takes the mode of the directory under it, so an image's user could not rely even on /tmp.
    if (owner && (settings.needs.user || !mount.is_public))
      value += dialect.is_podman ? ",U" : text(",uid={},gid={}", owner->uid, owner->gid);
    append(arguments, {"--tmpfs", value});
  }
  for (const Volume& volume : volumes) {
    const std::string value = TRY(volume_argument(volume));
    append(arguments, {"-v", value});
  }
  return arguments;
}

}  // namespace senary::sandbox
