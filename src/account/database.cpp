#include "senary/account/database.hpp"

#include <grp.h>
#include <pwd.h>

#include <cstdio>
#include <memory>

namespace senary {
namespace {

struct CloseStream {
  void operator()(FILE* stream) const { fclose(stream); }
};

/// `next` is fgetpwent or fgetgrent. An absent file, as in an image built from scratch, has no entries.
template <class Entry, class Raw, class Convert>
Result<std::vector<Entry>> read_entries(const std::string& path, Raw* (*next)(FILE*), Convert convert) {
  std::vector<Entry> entries;
  auto content = read_file(cwd, path, size_t{64} << 20U);
  if (content.failed_with(ENOENT)) return entries;
  // Parsed from memory, because these functions cannot tell a failed read from the end. musl's drops the last byte.
  std::string lines = TRY(clean_text(TRY(content), path)) + '\n';
  const std::unique_ptr<FILE, CloseStream> stream(fmemopen(lines.data(), lines.size(), "r"));
  if (!stream) return os_error("read {}", path);
  while (const Raw* raw = next(stream.get())) entries.push_back(convert(*raw));
  return entries;
}

}  // namespace

std::optional<uint32_t> parse_id(std::string_view digits) {
  const auto id = parse_unsigned(digits, UINT32_MAX - 1);
  return id ? std::optional(static_cast<uint32_t>(*id)) : std::nullopt;
}

Result<std::vector<Account>> AccountFiles::accounts() const {
  const auto convert = [](const passwd& raw) {
    return Account{raw.pw_name, raw.pw_uid, raw.pw_gid, raw.pw_dir != nullptr ? raw.pw_dir : ""};
  };
  return read_entries<Account>(root_ + "/etc/passwd", fgetpwent, convert);
}

Result<std::vector<Group>> AccountFiles::groups() const {
  const auto convert = [](const ::group& raw) {
    Group converted{raw.gr_name, raw.gr_gid, {}};
    for (char** member = raw.gr_mem; member != nullptr && *member != nullptr; ++member)
      converted.members.emplace_back(*member);
    return converted;
  };
  return read_entries<Group>(root_ + "/etc/group", fgetgrent, convert);
}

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
