#pragma once

#include "senary/account/edits.hpp"

namespace senary {

/// The ids given, else HERMES_UID and HERMES_GID, else PUID and PGID. An empty variable counts as unset.
Result<NewIds> requested_ids(const std::optional<std::string>& uid = {}, const std::optional<std::string>& gid = {});

/// Gives `user` new ids in /etc, as `with_ids` does. Errors name the remedy.
Result<> remap_account(const std::string& user, NewIds ids);

/// Adds `user` to the group that owns `path`: in /etc or, if that is read-only, in the state directory.
/// Does nothing if there is no such path, and only warns if the group is root's.
Result<> join_group_of(const std::string& user, const std::string& path);

}  // namespace senary
