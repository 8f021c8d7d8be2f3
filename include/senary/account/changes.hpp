#pragma once

#include "senary/account/edits.hpp"

namespace senary {

/// Adds `user` to the group that owns `path`: in /etc or, if that is read-only, in the state directory.
/// Does nothing if there is no such path, and only warns if the group is root's.
Result<> join_group_of(const std::string& user, const std::string& path);

/// Adds to an error of `rewrite_accounts` what can be done about it.
Error with_remedy(const Error& error, std::string_view for_read_only);

// The rest belongs to the Hermes layer, in hermes/account_ids.cpp. It is declared here because this header is
// installed.

/// The ids given, else those that the image's variables ask for. An empty variable counts as unset.
Result<NewIds> requested_ids(const std::optional<std::string>& uid = {}, const std::optional<std::string>& gid = {});

/// Gives `user` new ids in /etc, as `with_ids` does. Errors name the remedy.
Result<> remap_account(const std::string& user, NewIds ids);

}  // namespace senary
