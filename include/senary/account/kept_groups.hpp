#pragma once

#include "senary/sys/files.hpp"
#include "senary/sys/strings.hpp"

namespace senary {

/// Keeps in the state directory that `user` is in `gid`, for as long as that group owns `path`.
Result<> keep_membership(const std::string& user, gid_t gid, const std::string& path);

/// The groups kept for `user` that are not stale. None if anyone but root can write the record or its directory.
std::vector<gid_t> kept_groups(std::string_view user);

}  // namespace senary
