#pragma once

#include <set>

#include "senary/sys/files.hpp"

namespace senary {

/// The paths on which something is mounted, as /proc writes them. Empty without /proc.
std::set<std::string> mount_points();

/// A file's path in that form.
std::string escaped_path(FdView file);

}  // namespace senary
