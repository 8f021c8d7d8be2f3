#pragma once

#include "senary/account/database.hpp"
#include "senary/sys/environment.hpp"

namespace senary {

constexpr uid_t nobody_uid = 65534;

/// Whom a process runs as.
struct Identity {
  uid_t uid = 0;
  gid_t gid = 0;
  /// The supplementary groups, `gid` included.
  std::vector<gid_t> groups;
  /// Empty if no account has the uid.
  std::string name;
  std::string home;

  /// The account's name, else the uid.
  std::string label() const;
};

/// An account with the groups that the database gives it now, and its `kept_groups`.
Result<Identity> identity_of(const Account& account);

/// The account that has `uid`. If none has, it gets no groups but nogroup (65534), or `gid` if that is given.
Result<Identity> identity_of(uid_t uid, std::optional<gid_t> gid = std::nullopt);

/// The account `nobody`, else `nobody_uid`.
Result<Identity> identity_of_nobody();

/// `account` or a uid alone, with its groups; or `user:group`, each a name or a number, with no other groups.
/// An unknown name is ENOENT and a malformed id EINVAL.
Result<Identity> resolve_identity(std::string_view who);

/// The same, but as in a Dockerfile's USER a uid needs no account. It then gets nogroup: Docker's choice, group 0, may
/// write to what root trusts.
Result<Identity> resolve_service_user(std::string_view who);

std::vector<gid_t> current_groups();

/// Sets HOME, USER and LOGNAME.
void describe_identity(const Identity& identity, Environment& environment);

}  // namespace senary
