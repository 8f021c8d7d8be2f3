#pragma once

#include <optional>
#include <vector>

#include "senary/sys/files.hpp"
#include "senary/sys/strings.hpp"

namespace senary {

struct Account {
  std::string name;
  uid_t uid = 0;
  gid_t gid = 0;
  std::string home;
};

struct Group {
  std::string name;
  gid_t gid = 0;
  Strings members;
};

/// A uid or gid in decimal. -1, which the kernel reads as "leave unchanged", is refused.
std::optional<uint32_t> parse_id(std::string_view digits);

/// The error of a lookup whose entry is there, but cannot be read.
inline constexpr int damaged_entry = EBADMSG;

/// The files /etc/passwd and /etc/group under `root`, read at each call and never through NSS.
/// A lookup that finds nothing fails with ENOENT.
class AccountFiles {
 public:
  explicit AccountFiles(std::string root = "") : root_(std::move(root)) {}

  Result<std::vector<Account>> accounts() const;
  Result<std::vector<Group>> groups() const;
  Result<Account> account(std::string_view name) const;
  Result<Account> account(uid_t uid) const;
  Result<Group> group(std::string_view name) const;
  Result<Group> group(gid_t gid) const;

 private:
  std::string root_;
};

}  // namespace senary
