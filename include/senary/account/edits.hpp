#pragma once

#include <optional>

#include "senary/sys/strings.hpp"

namespace senary {

/// The content of the account files. An absent gshadow stays absent.
struct AccountTexts {
  std::string passwd;
  std::string group;
  std::optional<std::string> gshadow = std::nullopt;

  bool operator==(const AccountTexts&) const = default;
};

/// The outcome of an edit. Edits are pure and idempotent, and keep every byte outside the fields that they change.
struct AccountEdit {
  AccountTexts texts;
  /// How other accounts are affected.
  Strings warnings = {};
};

/// What is absent stays as it is.
struct NewIds {
  std::optional<uint32_t> uid = std::nullopt;
  std::optional<uint32_t> gid = std::nullopt;
};

/// The group that is made for a gid that has none.
inline constexpr std::string_view host_group = "hostdocker";

/// Gives `user` new ids. The group named after the user moves to the new gid, unless a group has that gid.
Result<AccountEdit> with_ids(const AccountTexts& texts, std::string_view user, NewIds ids);

/// Makes `user` a member of the group that has `gid`. If none has, `host_group` is made or moved there.
Result<AccountEdit> with_member(const AccountTexts& texts, std::string_view user, uint32_t gid);

}  // namespace senary
