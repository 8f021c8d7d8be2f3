#include "senary/account/identity.hpp"

#include <unistd.h>

#include <algorithm>
#include <set>

#include "senary/account/kept_groups.hpp"

namespace senary {
namespace {

constexpr gid_t nogroup = 65534;

bool looks_numeric(std::string_view word) {
  return word.empty() || word[0] == '-' || word[0] == '+' || (word[0] >= '0' && word[0] <= '9');
}

Error bad_id(const char* kind, std::string_view word) {
  return failure(EINVAL, "invalid {} {}: expected a name or a number from 0 to 4294967294", kind, quote(word));
}

Result<gid_t> resolve_group(std::string_view word) {
  if (const auto gid = parse_id(word)) return *gid;
  const auto group = AccountFiles().group(word);
  if (group.failed_with(ENOENT) && looks_numeric(word)) return bad_id("group", word);
  return TRY(group).gid;
}

Result<Account> resolve_user(std::string_view word) {
  const auto uid = parse_id(word);
  auto account = uid ? AccountFiles().account(*uid) : AccountFiles().account(word);
  if (!account.failed_with(ENOENT)) return account;
  if (uid) return Account{"", *uid, nogroup, ""};
  return looks_numeric(word) ? bad_id("user", word) : account.error();
}

}  // namespace

std::string Identity::label() const { return name.empty() ? text("uid {}", uid) : name; }

Result<Identity> identity_of(const Account& account) {
  Identity identity{account.uid, account.gid, {account.gid}, account.name, account.home};
  for (const auto& group : TRY(AccountFiles().groups())) {
    if (std::find(group.members.begin(), group.members.end(), account.name) != group.members.end()) {
      identity.groups.push_back(group.gid);
    }
  }
  for (const gid_t kept : kept_groups(account.name)) identity.groups.push_back(kept);
  const std::set<gid_t> unique(identity.groups.begin(), identity.groups.end());
  identity.groups.assign(unique.begin(), unique.end());
  return identity;
}

Result<Identity> identity_of(uid_t uid, std::optional<gid_t> gid) {
  const auto account = AccountFiles().account(uid);
  if (!account.failed_with(ENOENT)) return identity_of(TRY(account));
  return Identity{uid, gid.value_or(nogroup), {gid.value_or(nogroup)}, "", ""};
}

Result<Identity> identity_of_nobody() {
  const auto account = AccountFiles().account("nobody");
  return account.failed_with(ENOENT) ? identity_of(nobody_uid) : identity_of(TRY(account));
}

Result<Identity> resolve_identity(std::string_view who) {
  const size_t colon = who.find(':');
  if (colon == std::string_view::npos) {
    const auto named = AccountFiles().account(who);
    const auto uid = parse_id(who);
    if (!named.failed_with(ENOENT) || !uid) return identity_of(TRY(named));
    const auto numbered = AccountFiles().account(*uid);
    if (!numbered.failed_with(ENOENT)) return identity_of(TRY(numbered));
    return failure(ENOENT, "unknown user {0}: no account has that uid; name a group too, as in {0}:{0}", *uid);
  }
  const Account account = TRY(resolve_user(who.substr(0, colon)));
  const gid_t gid = TRY(resolve_group(who.substr(colon + 1)));
  return Identity{account.uid, gid, {gid}, account.name, account.home};
}

Result<Identity> resolve_service_user(std::string_view who) {
  auto identity = resolve_identity(who);
  const auto uid = parse_id(who);
  return uid && identity.failed_with(ENOENT) ? identity_of(*uid) : identity;
}

std::vector<gid_t> current_groups() {
  std::vector<gid_t> groups(static_cast<size_t>(std::max(getgroups(0, nullptr), 0)));
  if (!groups.empty())
    groups.resize(static_cast<size_t>(std::max(getgroups(static_cast<int>(groups.size()), groups.data()), 0)));
  return groups;
}

void describe_identity(const Identity& identity, Environment& environment) {
  environment.set("HOME", identity.home.empty() ? "/" : identity.home);
  for (const char* name : {"USER", "LOGNAME"})
    environment.set(name, identity.name.empty() ? text("{}", identity.uid) : identity.name);
}

}  // namespace senary
