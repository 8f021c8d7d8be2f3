#include <algorithm>

#include "senary/account/database.hpp"
#include "senary/commands/catalog.hpp"

namespace senary::commands {
namespace {

constexpr auto options = std::to_array<Option>({
    {'u', "user", nullptr, "Set only UID"},
    {'g', "group", nullptr, "ACCOUNT is a group; set only GID"},
    {'B', "both", nullptr, "ACCOUNT is USER:GROUP; set UID and GID"},
    {'n', "numeric", nullptr, "Take an unknown name as a number; alone, it implies -B"},
    {'i', "insist", nullptr, "Exit 1 if a name is unknown (the default)"},
    {'D', "default", "UID:GID:GIDLIST", "Use these if a name is unknown"},
});

struct Ids {
  std::optional<uint32_t> uid;
  std::optional<uint32_t> gid;
  Strings groups;
};

/// The parts before and after the first colon.
std::pair<std::string, std::string> halves(const std::string& word) {
  const size_t colon = word.find(':');
  return {word.substr(0, colon), colon == std::string::npos ? "" : word.substr(colon + 1)};
}

Result<Ids> parse_defaults(const std::string& word) {
  const auto [user, rest] = halves(word);
  const auto [group, list] = halves(rest);
  const auto uid = parse_id(user.empty() ? "0" : user);
  const auto gid = parse_id(group.empty() ? "0" : group);
  const Strings groups = split(list, ",");
  if (!uid || !gid || !std::all_of(groups.begin(), groups.end(), [](const auto& id) { return bool(parse_id(id)); })) {
    return usage_error("invalid default {}: expected UID:GID:GIDLIST in numbers", quote(word));
  }
  return Ids{.uid = uid, .gid = gid, .groups = groups};
}

Result<Strings> groups_with_member(const std::string& name) {
  Strings gids;
  for (const auto& group : TRY(AccountFiles().groups())) {
    if (std::count(group.members.begin(), group.members.end(), name) != 0) gids.push_back(text("{}", group.gid));
  }
  return gids;
}

/// `mode` is the letter of an option, or 0 for a whole account.
Result<Ids> look_up(const Invocation& call, char mode) {
  Ids ids;
  if (const auto defaults = call.value("default")) ids = TRY(parse_defaults(*defaults));
  const auto fall_back = [&](const char* kind, const std::string& name, const Error& error,
                             std::optional<uint32_t> fallback) -> Result<uint32_t> {
    if (error.code != ENOENT) return error;
    if (const auto id = parse_id(name); id && call.has("numeric")) return *id;
    if (call.last_of("iD", 'i') == 'i') return failure(ENOENT, "unknown {}: {}", kind, name);
    return *fallback;
  };
  const std::string& who = call.operands[0];
  const auto [user, group] = mode == 'B' ? halves(who) : std::pair(who, who);
  if (mode == 'g' || (mode == 'B' && !group.empty())) {
    const auto found = AccountFiles().group(group);
    ids.gid = found ? found->gid : TRY(fall_back("group", group, found.error(), ids.gid));
  }
  if (mode == 'g' || (mode == 'B' && who.starts_with(':'))) return ids;
  const auto found = AccountFiles().account(user);
  ids.uid = found ? found->uid : TRY(fall_back("user", user, found.error(), ids.uid));
  if (found && (mode == 0 || !ids.gid)) ids.gid = found->gid;
  if (found && mode == 0) ids.groups = TRY(groups_with_member(user));
  return ids;
}

/// An id that nothing gives is unset, because 0 would silently mean root.
void export_id(Environment& environment, const char* name, std::optional<uint32_t> id) {
  environment.unset(name);
  if (id) environment.set(name, text("{}", *id));
}

Result<int> run(const Invocation& call) {
  const char mode = call.last_of("ugB", call.has("numeric") ? 'B' : '\0');
  const auto found = look_up(call, mode);
  if (found.failed_with(ENOENT)) return fail(1, found.error());
  const Ids ids = TRY(found);
  Environment environment = Environment::current();
  if (mode != 'g') export_id(environment, "UID", ids.uid);
  if (mode != 'u') export_id(environment, "GID", ids.gid);
  if (mode == 0) environment.set("GIDLIST", join(ids.groups, ","));
  return chain_load(call.operands_from(1), &environment);
}

}  // namespace

constinit const Command s6_envuidgid{
    .name = "s6-envuidgid",
    .summary = "Run a program with an account's ids in UID, GID and GIDLIST",
    .operands = "ACCOUNT PROGRAM [ARGUMENT]...",
    .least_operands = 2,
    .most_operands = unlimited,
    .completes = Completes::users,
    .options = options,
    .run = run,
};

}  // namespace senary::commands
