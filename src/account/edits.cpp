#include "senary/account/edits.hpp"

#include <algorithm>

#include "entries.hpp"
#include "senary/sys/result.hpp"

namespace senary {
namespace {

using account_file::Entries;
using account_file::entries_of;
using account_file::Entry;
using account_file::Table;

const Entry* named(const Entries& entries, std::string_view name) {
  const auto found = std::find_if(entries.begin(), entries.end(), [&](const Entry& one) { return one.name() == name; });
  return found == entries.end() ? nullptr : &*found;
}

const Entry* numbered(const Entries& entries, uint32_t id) {
  const auto found = std::find_if(entries.begin(), entries.end(), [&](const Entry& one) { return one.id == id; });
  return found == entries.end() ? nullptr : &*found;
}

/// Replaces in `copy` what `field` is in `original`. Several changes to one copy must go from right to left.
void replace_field(std::string& copy, std::string_view original, std::string_view field, const std::string& value) {
  copy.replace(static_cast<size_t>(field.data() - original.data()), field.size(), value);
}

void append_line(std::string& content, const std::string& line) {
  if (!content.empty() && content.back() != '\n') content += '\n';
  content += line + '\n';
}

void add_member(std::string& copy, std::string_view original, const Entry& group, std::string_view user) {
  if (group.lists(user)) return;
  const std::string_view list = group.fields[3];
  const std::string missing_colons(3 - std::min<size_t>(group.colons, 3), ':');
  const char* comma = list.empty() || list.ends_with(',') ? "" : ",";
  replace_field(copy, original, list, text("{}{}{}{}", missing_colons, list, comma, user));
}

void move_group(AccountEdit& edit, const AccountTexts& original, const Entry& group, uint32_t gid,
                std::string_view user) {
  replace_field(edit.texts.group, original.group, group.fields[2], text("{}", gid));
  for (const Entry& other : entries_of(original.passwd, Table::passwd)) {
    const bool stays = other.primary_gid == group.id;
    if (other.name() == user || (!stays && !group.lists(other.name()))) continue;
    edit.warnings.push_back(text("the group {} moves from gid {} to {}; the account {} {}", group.name(), group.id, gid,
                                 other.name(), stays ? "keeps the old gid" : "is a member and moves with it"));
  }
}

Error unknown_user(const AccountTexts& texts, std::string_view user) {
  return explain_absence(
      texts.passwd, Table::passwd, 0, user,
      failure(ENOENT, "unknown user {}: it is not in /etc/passwd; create the account in the image", quote(user)));
}

}  // namespace

Result<AccountEdit> with_ids(const AccountTexts& texts, std::string_view user, NewIds ids) {
  const Entries accounts = entries_of(texts.passwd, Table::passwd);
  const Entry* account = named(accounts, user);
  if (account == nullptr) return unknown_user(texts, user);
  for (const auto& id : {ids.uid, ids.gid}) {
    if (id == 0U || id == UINT32_MAX) return failure(EINVAL, "invalid id {}: choose one from 1 to 4294967294", *id);
  }
  if (account->id == 0) return failure(EPERM, "{} has uid 0 and is not remapped; name another account", quote(user));

  AccountEdit edit{texts};
  if (ids.gid && *ids.gid != account->primary_gid) {
    replace_field(edit.texts.passwd, texts.passwd, account->fields[3], text("{}", *ids.gid));
    const Entries groups = entries_of(texts.group, Table::group);
    const Entry* own = named(groups, user);
    if (own != nullptr && numbered(groups, *ids.gid) == nullptr) move_group(edit, texts, *own, *ids.gid, user);
  }
  if (ids.uid && *ids.uid != account->id) {
    if (const Entry* holder = numbered(accounts, *ids.uid)) {
      return failure(EEXIST, "uid {} belongs to the account {}; choose another uid, or remove that account", *ids.uid,
                     quote(holder->name()));
    }
    replace_field(edit.texts.passwd, texts.passwd, account->fields[2], text("{}", *ids.uid));
  }
  return edit;
}

Result<AccountEdit> with_member(const AccountTexts& texts, std::string_view user, uint32_t gid) {
  const Entries accounts = entries_of(texts.passwd, Table::passwd);
  const Entry* account = named(accounts, user);
  if (account == nullptr) return unknown_user(texts, user);
  if (gid == 0 || gid == UINT32_MAX) return failure(EINVAL, "nobody is added to gid {}", gid);
  if (user.find_first_of(blanks) != std::string_view::npos || user.find(',') != std::string_view::npos)
    return failure(EINVAL, "the name {} cannot be in a list of members; rename the account", quote(user));

  AccountEdit edit{texts};
  const Entries groups = entries_of(texts.group, Table::group);
  const auto grants_it = [&](const Entry& one) { return one.id == gid && one.lists(user); };
  if (account->primary_gid == gid || std::any_of(groups.begin(), groups.end(), grants_it)) return edit;

  const Entry* group = numbered(groups, gid);
  if (group == nullptr) group = named(groups, host_group);
  if (group == nullptr) {
    append_line(edit.texts.group, text("{}:x:{}:{}", host_group, gid, user));
  } else {
    add_member(edit.texts.group, texts.group, *group, user);
    if (group->id != gid) move_group(edit, texts, *group, gid, user);
  }
  if (!texts.gshadow) return edit;
  const std::string_view name = group != nullptr ? group->name() : host_group;
  const Entries shadows = entries_of(*texts.gshadow, Table::gshadow);
  if (const Entry* shadow = named(shadows, name)) {
    add_member(*edit.texts.gshadow, *texts.gshadow, *shadow, user);
  } else if (name == host_group) {
    append_line(*edit.texts.gshadow, text("{}:!::{}", name, user));
  }
  return edit;
}

}  // namespace senary
