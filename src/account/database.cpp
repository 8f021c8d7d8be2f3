#include "senary/account/database.hpp"

#include <algorithm>
#include <array>

namespace senary {
namespace {

/// Enough for a line of either file. Fields that are missing are empty.
using Fields = std::array<std::string_view, 7>;

Fields fields_of(std::string_view line) {
  Fields fields;
  for (auto& field : fields) {
    field = line.substr(0, line.find(':'));
    line.remove_prefix(std::min(line.size(), field.size() + 1));
  }
  return fields;
}

/// Parsed here, because musl's fgetpwent reads an empty or overflowing id as 0. A line with a bad id is no entry.
/// An absent file, as in an image built from scratch, has no entries.
template <class Entry>
Result<std::vector<Entry>> read_entries(const std::string& path, std::optional<Entry> (*convert)(const Fields&)) {
  std::vector<Entry> entries;
  const auto content = read_file(cwd, path, size_t{64} << 20U);
  if (content.failed_with(ENOENT)) return entries;
  const auto lines = content ? clean_text(*content, path) : content;
  // Callers take EINVAL for a mistake in the name that they asked for.
  if (!lines)
    return lines.failed_with(EINVAL) || lines.failed_with(EILSEQ) ? Error{EIO, lines.error().message} : lines.error();
  for (const auto& line : split(*lines, "\n")) {
    const Fields fields = fields_of(trim(line));
    // A comment, or a reference to NIS.
    if (fields[0].empty() || fields[0].find_first_of("#+-") == 0) continue;
    if (auto entry = convert(fields)) entries.push_back(std::move(*entry));
  }
  return entries;
}

std::optional<Account> to_account(const Fields& fields) {
  const auto uid = parse_id(fields[2]);
  const auto gid = parse_id(fields[3]);
  if (!uid || !gid) return std::nullopt;
  return Account{std::string(fields[0]), *uid, *gid, std::string(fields[5])};
}

std::optional<Group> to_group(const Fields& fields) {
  const auto gid = parse_id(fields[2]);
  if (!gid) return std::nullopt;
  return Group{std::string(fields[0]), *gid, split(fields[3], ", \t")};
}

}  // namespace

std::optional<uint32_t> parse_id(std::string_view digits) {
  const auto id = parse_unsigned(digits, UINT32_MAX - 1);
  return id ? std::optional(static_cast<uint32_t>(*id)) : std::nullopt;
}

Result<std::vector<Account>> AccountFiles::accounts() const { return read_entries(root_ + "/etc/passwd", to_account); }

Result<std::vector<Group>> AccountFiles::groups() const { return read_entries(root_ + "/etc/group", to_group); }

Result<Account> AccountFiles::account(std::string_view name) const {
  for (auto& one : TRY(accounts())) {
    if (one.name == name) return std::move(one);
  }
  return failure(ENOENT, "unknown user {}: it is not in /etc/passwd", quote(name));
}

Result<Account> AccountFiles::account(uid_t uid) const {
  for (auto& one : TRY(accounts())) {
    if (one.uid == uid) return std::move(one);
  }
  return failure(ENOENT, "no account has uid {}", uid);
}

Result<Group> AccountFiles::group(std::string_view name) const {
  for (auto& one : TRY(groups())) {
    if (one.name == name) return std::move(one);
  }
  return failure(ENOENT, "unknown group {}: it is not in /etc/group", quote(name));
}

Result<Group> AccountFiles::group(gid_t gid) const {
  for (auto& one : TRY(groups())) {
    if (one.gid == gid) return std::move(one);
  }
  return failure(ENOENT, "no group has gid {}", gid);
}

}  // namespace senary
