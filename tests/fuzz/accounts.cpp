#include <algorithm>

#include "fuzz/target.hpp"
#include "senary/account/database.hpp"
#include "senary/account/edits.hpp"

namespace senary::fuzz {
namespace {

/// How many lines differ by any byte, or are new.
size_t changed_lines(std::string_view before, std::string_view after) {
  size_t changed = 0;
  while (!before.empty() || !after.empty()) {
    if (take(before, '\n') != take(after, '\n')) ++changed;
  }
  return changed;
}

AccountFiles files_of(const AccountTexts& texts) {
  return AccountFiles(directory_with({{"etc/passwd", texts.passwd}, {"etc/group", texts.group}}));
}

void check_ids(const AccountTexts& texts, std::string_view user, NewIds ids) {
  const auto before = files_of(texts).account(user);
  const auto edit = with_ids(texts, user, ids);
  // The editor and the reader agree on what an account is.
  if (!before.failed_with(EIO)) ENSURE(edit.failed_with(ENOENT) == before.failed_with(ENOENT));
  if (!edit) return;
  ENSURE(changed_lines(texts.passwd, edit->texts.passwd) <= 1 && changed_lines(texts.group, edit->texts.group) <= 1);
  ENSURE(edit->texts.gshadow == texts.gshadow);
  const auto again = with_ids(edit->texts, user, ids);
  ENSURE(again && again->texts == edit->texts);
  const auto after = files_of(edit->texts).account(user);
  if (before.failed_with(EIO) || after.failed_with(EIO)) return;
  ENSURE(after && after->home == before->home && after->uid != 0);
  ENSURE(after->uid == ids.uid.value_or(before->uid) && after->gid == ids.gid.value_or(before->gid));
}

void check_member(const AccountTexts& texts, std::string_view user, uint32_t gid) {
  const auto edit = with_member(texts, user, gid);
  if (!edit) return;
  ENSURE(edit->texts.passwd == texts.passwd && changed_lines(texts.group, edit->texts.group) <= 1);
  ENSURE(changed_lines(texts.gshadow.value_or(""), edit->texts.gshadow.value_or("")) <= 1);
  const auto again = with_member(edit->texts, user, gid);
  ENSURE(again && again->texts == edit->texts);
  const AccountFiles files = files_of(edit->texts);
  const auto account = files.account(user);
  const auto groups = files.groups();
  if (account.failed_with(EIO) || groups.failed_with(EIO)) return;
  const auto grants_it = [&](const Group& group) {
    return group.gid == gid && std::find(group.members.begin(), group.members.end(), user) != group.members.end();
  };
  ENSURE(account && groups && (account->gid == gid || std::any_of(groups->begin(), groups->end(), grants_it)));
}

}  // namespace

/// The input is `USER|UID|GID|passwd|group|gshadow`.
void accounts(std::string_view input) {
  const std::string_view user = take(input, '|');
  const NewIds ids{parse_id(take(input, '|')), parse_id(take(input, '|'))};
  AccountTexts texts{std::string(take(input, '|')), std::string(take(input, '|'))};
  if (!input.empty()) texts.gshadow = input;
  check_ids(texts, user, ids);
  if (ids.gid) check_member(texts, user, *ids.gid);
}

}  // namespace senary::fuzz
