#include "senary/sandbox/image.hpp"

#include <algorithm>

#include "senary/sandbox/inventory.hpp"
#include "senary/sandbox/isolation.hpp"
#include "senary/sandbox/mounts.hpp"
#include "senary/sys/report.hpp"

namespace senary::sandbox {
namespace {

/// Prints the uid, the gid, whether the home directory is writable, and its path, one a line. It needs no `id`.
constexpr const char* identity_script = R"(
while read -r key value _; do case $key in Uid: | Gid:) echo "$value" ;; esac; done </proc/self/status
if [ -d "$HOME" ] && [ -w "$HOME" ]; then echo writable; else echo unwritable; fi
echo "${HOME:-/}")";

/// Those of the user's arguments for the engine that are among `names`, to be repeated in another call.
Strings repeated_options(const Settings& settings, std::string_view names) {
  const Strings& given = settings.engine_arguments;
  Strings options;
  for (const auto& name : split(names)) {
    // A switch takes a value only after an equals sign.
    if (name == "--tls-verify" && std::count(given.begin(), given.end(), name) != 0) continue;
    if (const auto value = settings.engine_option(name)) options.push_back(text("{}={}", name, *value));
  }
  return options;
}

std::string helper_name() { return "senary-helper-" + random_suffix(12); }

/// Runs `sh -c` with `command` in a container of the image that has no network, no capability and a read-only root,
/// unless `options` say otherwise. Returns its output, or EIO if it fails.
Result<std::string> run_helper(Engine& engine, const Settings& settings, const Strings& options,
                               const Strings& command) {
  const std::string name = helper_name();
  const Dialect dialect = TRY(engine.dialect());
  Strings arguments = split(
      "run --rm --network=none --read-only --cap-drop ALL --security-opt no-new-privileges --pids-limit 256 -w / "
      "--entrypoint sh");
  append(arguments, {"--name", name});
  append(arguments, repeated_options(settings, "--platform --userns --runtime"));
  append(arguments, isolating_arguments(dialect));
  const Settings bare{.image = settings.image, .task = {}, .no_network = true, .additions = settings.additions};
  append(arguments, undoing_arguments(bare, dialect, options));
  append(arguments, options);
  append(arguments, {settings.image, "-c"});
  append(arguments, command);
  const auto reply = engine.call(arguments, creation_timeout);
  if (reply && reply->code == 0) return reply->out;
  best_effort(engine.call({"rm", "-f", "-v", name}, change_timeout));
  return reply ? failure(EIO, "{}", reply->complaint()) : reply.error();
}

/// Whether a mount on that home directory would hide nothing but a user's own files.
bool is_mountable_home(const std::string& path) {
  return (path + '/').starts_with("/home/") && path.find("..") == std::string::npos &&
         path.find_first_of(":,") == std::string::npos;
}

Result<std::optional<ImageUser>> resolve_user(Engine& engine, const Settings& settings, const std::string& user) {
  const Strings lines = split(TRY(run_helper(engine, settings, {"--user", user}, {identity_script})), "\n");
  const auto uid = lines.size() < 4 ? std::nullopt : parse_unsigned(lines[0]);
  const auto gid = lines.size() < 4 ? std::nullopt : parse_unsigned(lines[1]);
  if (!uid || !gid) return failure(EIO, "its shell did not print a uid and a gid");
  if (*uid == 0) return std::optional<ImageUser>();

  ImageUser resolved{.owner = {.uid = static_cast<uid_t>(*uid), .gid = static_cast<gid_t>(*gid)},
                     .home = PathBases{}.absolute(settings.variables.get("HOME").value_or(lines[3]))};
  // Any other directory, such as /app or /var/www, may hold the image's program, so nothing is mounted on it.
  resolved.mounts_home = is_mountable_home(resolved.home);
  const bool works_as_is = lines[2] == "writable" && resolved.home != "/" && settings.kept_files.empty();
  if (!resolved.mounts_home && !works_as_is) resolved.home = "/root";
  return std::optional(resolved);
}

bool is_overlay_init(std::string_view program) {
  return program == "/init" || (program.starts_with("/package/admin/s6-overlay") && program.ends_with("/init"));
}

}  // namespace

Result<std::optional<Image>> inspect_image(Engine& engine, const std::string& name) {
  const Reply reply = TRY(engine.call({"image", "inspect", name}, query_timeout));
  return reply.code == 0 ? std::optional(parse_image(reply.out)) : std::nullopt;
}

Result<Image> fetch_image(Engine& engine, const Settings& settings) {
  const std::optional<Image> present = TRY(inspect_image(engine, settings.image));
  const std::string policy = settings.engine_option("--pull").value_or("missing");
  const auto not_found = [&](const std::string& cause) {
    return failure(ENOENT, "the image {} was not found: {}", quote(settings.image), cause);
  };
  if (present && policy != "always") return *present;
  if (policy == "never") return not_found("the engine does not have it, and may not pull it");
  if (!present) report::info("the engine does not have {}, and may pull it", settings.image);
  Strings arguments{"pull", "-q"};
  append(arguments, repeated_options(settings, "--platform --arch --os --variant --authfile --cert-dir --tls-verify"));
  arguments.push_back(settings.image);
  const Reply reply = TRY(engine.call(arguments, creation_timeout));
  if (reply.code != 0) return present ? Result<Image>(*present) : not_found(reply.complaint());
  const Strings words = split(reply.out);
  // The pull prints the name under which the engine has stored the image, which for an archive is not the one given.
  std::optional<Image> pulled = TRY(inspect_image(engine, words.empty() ? settings.image : words.back()));
  if (!pulled) return not_found("the engine has pulled it, but does not have it");
  pulled->was_pulled = true;
  return *pulled;
}

Result<HostAdditions> probe_host(Engine& engine, const Settings& settings, const Image& image) {
  const Dialect dialect = TRY(engine.dialect());
  const std::string name = helper_name();
  Strings arguments{"create", "--name", name, "--entrypoint", "sh"};
  append(arguments, isolating_arguments(dialect));
  if (dialect.is_podman) append(arguments, {"--image-volume=ignore"});
  append(arguments, {image.id});
  const auto created = engine.ask(arguments, creation_timeout, "create a container of " + settings.image);
  const auto probe = created ? inspect_container(engine, name) : created.error();
  const auto removed = engine.call({"rm", "-f", "-v", name}, change_timeout);
  if (!probe || !removed) return probe ? removed.error() : probe.error();
  return find_additions(*probe, image, dialect);
}

Result<ImageNeeds> examine_image(Engine& engine, const Settings& settings, const Image& image) {
  ImageNeeds needs;
  if (settings.supervisor.empty()) {
    const auto chosen = settings.engine_option("--entrypoint");
    if (!chosen || !chosen->empty()) needs.entry_point = chosen ? Strings{*chosen} : image.entry_point;
    const Strings entry_point = needs.entry_point;
    needs.own_init = !entry_point.empty() && is_overlay_init(entry_point[0]);
    // The shell form of ENTRYPOINT would drop `sleep infinity`, and may keep PID 1 for the shell.
    if (entry_point.size() == 3 && entry_point[1] == "-c") {
      Strings words = split(entry_point[2]);
      std::erase(words, "exec");
      if (words.size() == 1 && is_overlay_init(words[0]))
        needs = {.own_init = true, .entry_point = words, .replaces_entry_point = true};
    }
  }

  const std::string user = settings.engine_option("--user -u").value_or(image.user);
  if (settings.user || names_root(user)) return needs;
  const auto resolved = resolve_user(engine, settings, user);
  needs.is_unprivileged = !resolved || resolved->has_value();
  if (resolved) {
    needs.user = *resolved;
  } else if (resolved.failed_with(EIO)) {
    report::warning("unable to look up the user {}, who may not be able to write {}: {}", quote(user), workspace,
                    resolved.error().message);
  } else {
    return resolved.error();
  }
  return needs;
}

Result<> chown_kept_files(Engine& engine, const Settings& settings) {
  const std::optional<Owner> owner = settings.unprivileged_owner();
  if (!owner) return {};
  Strings options = split("--user 0:0 --cap-add CHOWN --cap-add DAC_OVERRIDE");
  Strings directories;
  for (const Volume& kept : kept_volumes(settings)) {
    // The host's user is the only one whose uid is known to be the same on the host.
    if (settings.user && TRY(inspect(cwd, kept.source)).st_uid == owner->uid) continue;
    const std::string mount_point = text("/senary-kept/{}", base_name(kept.source));
    if (std::find(directories.begin(), directories.end(), mount_point) != directories.end()) continue;
    directories.push_back(mount_point);
    options.emplace_back("-v");
    options.push_back(TRY(volume_argument({.source = kept.source, .destination = mount_point})));
  }
  if (directories.empty()) return {};
  if (settings.user && TRY(engine.dialect()).is_rootless) options.emplace_back("--userns=keep-id");
  Strings command{R"(exec chown -hR "$@")", "sh", text("{}:{}", owner->uid, owner->gid)};
  append(command, directories);
  const auto changed = run_helper(engine, settings, options, command);
  if (changed.failed_with(EIO)) {
    report::warning("unable to give {} to uid {}: {}", settings.kept_files, owner->uid, changed.error().message);
  } else if (!changed) {
    return changed.error();
  }
  return {};
}

}  // namespace senary::sandbox
