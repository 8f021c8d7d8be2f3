#include "senary/account/database.hpp"

#include "entries.hpp"

namespace senary {
namespace {

using account_file::Table;

std::string_view take_until(std::string_view& rest, char separator) {
  const std::string_view piece = rest.substr(0, rest.find(separator));
  rest.remove_prefix(std::min(rest.size(), piece.size() + 1));
  return piece;
}

/// An absent file, as in an image built from scratch, has no entries.
Result<std::string> read_table(const std::string& path) {
  const auto content = read_file(cwd, path, size_t{64} << 20U);
  if (content.failed_with(ENOENT)) return std::string();
  auto lines = content ? clean_text(*content, path) : content;
  // Callers take EINVAL for a mistake in the name that they asked for.
  if (lines.failed_with(EINVAL) || lines.failed_with(EILSEQ))
    return Error{.code = EIO, .message = lines.error().message};
  return lines;
}

}  // namespace

Error account_file::explain_absence(std::string_view content, Table table, size_t field, std::string_view wanted,
                                    Error absent) {
  const char* file = table == Table::passwd ? "/etc/passwd" : "/etc/group";
  std::string_view rest = content.substr(content.starts_with(utf8_bom) ? utf8_bom.size() : 0);
  for (size_t number = 1; !rest.empty() && !wanted.empty(); ++number) {
    std::string_view line = trim(take_until(rest, '\n'));
    if (line.find_first_of("#+-") == 0) continue;
    const bool is_joined = std::count(line.begin(), line.end(), ':') >= (table == Table::passwd ? 12 : 6) &&
                           line.find(text("{}:x:", wanted)) != std::string_view::npos;
    for (size_t skipped = 0; skipped < field; ++skipped) take_until(line, ':');
    if (!is_joined && line.substr(0, line.find_first_of(": \t;")) != wanted) continue;
    return failure(damaged_entry, "line {} of {}, for {}, is damaged: {}", number, file, quote(wanted),
                   is_joined                ? "two entries have no newline between them"
                   : table == Table::passwd ? "it must be NAME:x:UID:GID:..., with both ids as numbers"
                                            : "it must be NAME:x:GID:MEMBERS, with the id as a number");
  }
  return absent;
}

account_file::Entries account_file::entries_of(std::string_view content, Table table) {
  Entries entries;
  if (content.starts_with(utf8_bom)) content.remove_prefix(utf8_bom.size());
  while (!content.empty()) {
    std::string_view line = trim(take_until(content, '\n'));
    Entry entry;
    entry.colons = static_cast<size_t>(std::count(line.begin(), line.end(), ':'));
    for (auto& field : entry.fields) field = take_until(line, ':');
    if (entry.name().empty() || entry.name().find_first_of("#+-") == 0) continue;
    const auto id = parse_id(entry.fields[2]);
    const auto primary_gid = parse_id(entry.fields[3]);
    if ((table != Table::gshadow && !id) || (table == Table::passwd && !primary_gid)) continue;
    entry.id = id.value_or(0);
    entry.primary_gid = primary_gid.value_or(0);
    entries.push_back(entry);
  }
  return entries;
}

std::optional<uint32_t> parse_id(std::string_view digits) {
  const auto id = parse_unsigned(digits, UINT32_MAX - 1);
  return id ? std::optional(static_cast<uint32_t>(*id)) : std::nullopt;
}

Result<std::vector<Account>> AccountFiles::accounts() const {
  const std::string content = TRY(read_table(root_ + "/etc/passwd"));
  std::vector<Account> accounts;
  for (const auto& one : entries_of(content, Table::passwd)) {
    accounts.push_back(
        {.name = std::string(one.name()), .uid = one.id, .gid = one.primary_gid, .home = std::string(one.home())});
  }
  return accounts;
}

Result<std::vector<Group>> AccountFiles::groups() const {
  const std::string content = TRY(read_table(root_ + "/etc/group"));
  std::vector<Group> groups;
  for (const auto& one : entries_of(content, Table::group))
    groups.push_back({.name = std::string(one.name()), .gid = one.id, .members = one.members()});
  return groups;
}

Result<Account> AccountFiles::account(std::string_view name) const {
  for (auto& one : TRY(accounts())) {
    if (one.name == name) return std::move(one);
  }
  return explain_absence(TRY(read_table(root_ + "/etc/passwd")), Table::passwd, 0, name,
                         failure(ENOENT, "unknown user {}: it is not in /etc/passwd", quote(name)));
}

Result<Account> AccountFiles::account(uid_t uid) const {
  for (auto& one : TRY(accounts())) {
    if (one.uid == uid) return std::move(one);
  }
  return explain_absence(TRY(read_table(root_ + "/etc/passwd")), Table::passwd, 2, text("{}", uid),
                         failure(ENOENT, "no account has uid {}", uid));
}

Result<Group> AccountFiles::group(std::string_view name) const {
  for (auto& one : TRY(groups())) {
    if (one.name == name) return std::move(one);
  }
  return explain_absence(TRY(read_table(root_ + "/etc/group")), Table::group, 0, name,
                         failure(ENOENT, "unknown group {}: it is not in /etc/group", quote(name)));
}

Result<Group> AccountFiles::group(gid_t gid) const {
  for (auto& one : TRY(groups())) {
    if (one.gid == gid) return std::move(one);
  }
  return failure(ENOENT, "no group has gid {}", gid);
}

}  // namespace senary
