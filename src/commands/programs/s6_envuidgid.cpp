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
  uint32_t uid = 0;
  uint32_t gid = 0;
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
  return Ids{*uid, *gid, groups};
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
  Ids ids = TRY(parse_defaults(call.value("default").value_or("")));
  const auto fall_back = [&](const std::string& name, const Error& error, uint32_t fallback) -> Result<uint32_t> {
    if (error.code != ENOENT) return error;
    if (const auto id = parse_id(name); id && call.has("numeric")) return *id;
    if (call.last_of("iD", 'i') == 'i') return error;
    return fallback;
  };
  const std::string& who = call.operands[0];
  const auto [user, group] = mode == 'B' ? halves(who) : std::pair(who, who);
  // Under -B a half may be left out, but not without a default: it would silently mean root.
  if (mode == 'B' && (user.empty() || group.empty()) && !call.has("default")) {
    return usage_error("{} is not USER:GROUP; give both, or a default with -D", quote(who));
  }
  if (mode == 'g' || (mode == 'B' && !group.empty())) {
    const auto found = AccountFiles().group(group);
    ids.gid = found ? found->gid : TRY(fall_back(group, found.error(), ids.gid));
  }
  if (mode == 'g' || (mode == 'B' && user.empty())) return ids;
  const auto found = AccountFiles().account(user);
  ids.uid = found ? found->uid : TRY(fall_back(user, found.error(), ids.uid));
  if (found && mode == 0) {
    ids.gid = found->gid;
    ids.groups = TRY(groups_with_member(user));
  }
  return ids;
}

Result<int> run(const Invocation& call) {
  const char mode = call.last_of("ugB", call.has("numeric") ? 'B' : '\0');
  const auto found = look_up(call, mode);
  if (found.failed_with(ENOENT)) return fail(1, found.error());
  const Ids ids = TRY(found);
  Environment environment = Environment::current();
  if (mode != 'g') environment.set("UID", text("{}", ids.uid));
  if (mode != 'u') environment.set("GID", text("{}", ids.gid));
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
