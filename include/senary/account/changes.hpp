#pragma once

#include "senary/account/edits.hpp"

namespace senary {

/// Adds `user` to the group that owns `path`: in /etc or, if that is read-only, in the state directory.
/// Does nothing if there is no such path, and only warns if the group is root's.
Result<> join_group_of(const std::string& user, const std::string& path);

/// Adds to an error of `rewrite_accounts` what can be done about it.
Error with_remedy(const Error& error, std::string_view for_read_only);

}  // namespace senary
