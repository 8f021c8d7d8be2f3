#include <unistd.h>

#include "senary/account/database.hpp"
#include "senary/commands/catalog.hpp"
#include "senary/protocol/events.hpp"
#include "senary/sys/directory.hpp"

namespace senary::commands {
namespace {

constexpr auto options = std::to_array<Option>({
    {'v', "verbose", nullptr, "Print the permissions (the default if nothing is changed)"},
    {'u', "owner", nullptr, "Only the owner may read the status and control"},
    {'g', "group-status", "GROUP", "GROUP may read the status; only the owner may control"},
    {'G', "group-control", "GROUP", "GROUP may read the status and control"},
    {'o', "public-status", nullptr, "Everyone may read the status; only the owner may control"},
    {'O', "public-status-group-control", "GROUP", "Everyone may read the status; GROUP may control"},
    {'e', "public-events", nullptr, "Everyone may wait for events"},
    {'E', "group-events", "GROUP", "GROUP may wait for events"},
});

constexpr mode_t public_events = 01733;

struct Permission {
  mode_t mode;
  /// By default, the primary group of the file's owner.
  std::optional<gid_t> group = std::nullopt;
};

struct Changes {
  std::optional<Permission> status;
  std::optional<Permission> control;
  std::optional<Permission> events;
};

Result<gid_t> parse_group(const std::string& word) {
  if (word.starts_with(':')) {
    const auto gid = parse_id(word.substr(1));
    if (!gid) return usage_error("invalid gid {}", quote(word));
    return *gid;
  }
  const auto group = AccountFiles().group(word);
  if (group.failed_with(ENOENT)) return usage_error("{}", group.error().message);
  return TRY(group).gid;
}

Result<Changes> requested_changes(const Invocation& call) {
  Changes changes;
  for (const auto& [option, value] : call.options) {
    const char letter = option->letter;
    std::optional<gid_t> group;
    if (option->value != nullptr) group = TRY(parse_group(value));
    if (letter == 'e' || letter == 'E') {
      changes.events = Permission{group ? event_directory_mode : public_events, group};
    } else if (letter != 'v') {
      changes.status = letter == 'o' || letter == 'O' ? Permission{0711} : Permission{group ? 0710U : 0700U, group};
      changes.control = letter == 'G' || letter == 'O' ? Permission{0620, group} : Permission{0600};
    }
  }
  return changes;
}

/// Follows no link that another user made, which could point at any directory.
Result<Fd> open_part(const std::string& path) {
  const uid_t maker = TRY(inspect(cwd, path, Links::refuse)).st_uid;
  return open_directory(cwd, path, maker == 0 || maker == geteuid() ? Links::follow : Links::refuse);
}

Result<> grant(FdView file, const Permission& permission, const std::string& path) {
  const uid_t owner = TRY(inspect(file)).st_uid;
  const gid_t group = permission.group ? *permission.group : AccountFiles().account(owner).ignoring_error().gid;
  TRY(set_owner(file, {owner, group}, path));
  return set_mode(file, permission.mode, path);
}

Result<> apply(const std::string& service, const Changes& changes) {
  if (changes.status && changes.control) {
    const Fd supervise = TRY(open_part(service + "/supervise"));
    const auto control = open_fifo(supervise, "control", O_RDONLY);
    if (!control) return within(service + "/supervise", control.error());
    TRY(grant(supervise, *changes.status, service + "/supervise"));
    TRY(grant(*control, *changes.control, service + "/supervise/control"));
  }
  if (changes.events) TRY(grant(TRY(open_part(service + "/event")), *changes.events, service + "/event"));
  return {};
}

/// Who has access to a file, which must be of `type` and have one of the modes in `audiences`.
Result<std::string> audience(const std::string& path, mode_t type,
                             std::initializer_list<std::pair<mode_t, std::string_view>> audiences) {
  const FileInfo info = TRY(inspect(cwd, path));
  if ((info.st_mode & S_IFMT) != type) {
    return failure(EINVAL, "{} is not a {}", path, type == S_IFDIR ? "directory" : "named pipe");
  }
  // The set-group-ID bit that supervise/ may inherit does not bear on access.
  const mode_t mode = info.st_mode & ((info.st_mode & S_ISVTX) != 0 ? 07777U : 05777U);
  for (const auto& [known, who] : audiences) {
    if (mode != known) continue;
    if (who != "group") return std::string(who);
    const auto group = AccountFiles().group(info.st_gid);
    return group ? "group " + group->name : text("group {}", info.st_gid);
  }
  return failure(EINVAL, "{} has incorrect permissions: {:o}", path, info.st_mode & 07777U);
}

/// Returns whether all was in order.
Result<bool> show(const std::string& service) {
  std::string lines;
  const auto add = [&](const char* aspect, const Result<std::string>& who) {
    if (who) lines += text("{} {}: {}\n", service, aspect, *who);
    return report::check(who);
  };
  const bool supervise_is_sound =
      add("status", audience(service + "/supervise", S_IFDIR, {{0700, "owner"}, {0710, "group"}, {0711, "public"}})) &&
      add("control", audience(service + "/supervise/control", S_IFIFO, {{0600, "owner"}, {0620, "group"}}));
  const bool events_are_sound = add(
      "events", audience(service + "/event", S_IFDIR, {{event_directory_mode, "group"}, {public_events, "public"}}));
  TRY(print(lines));
  return supervise_is_sound && events_are_sound;
}

Result<int> run(const Invocation& call) {
  const Changes changes = TRY(requested_changes(call));
  int code = 0;
  for (const auto& service : call.operands) {
    TRY(apply(service, changes));
    if ((call.options.empty() || call.has("verbose")) && !TRY(show(service))) code = 1;
  }
  return code;
}

}  // namespace

constinit const Command s6_svperms{
    .name = "s6-svperms",
    .summary = "Print or set who may read, control and wait for services",
    .operands = "SERVICEDIR...",
    .least_operands = 1,
    .most_operands = unlimited,
    .completes = Completes::service_paths,
    .options = options,
    .details = "GROUP is a name, or a colon and a number. Exits 1 if it finds permissions that fit no option.",
    .run = run,
};

}  // namespace senary::commands
