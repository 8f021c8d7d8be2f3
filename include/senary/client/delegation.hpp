#pragma once

#include <vector>

#include "senary/sys/files.hpp"

namespace senary {

/// Lets the group of `user` control a service and its logger, under any s6 supervisor. `supervise/`, its `control`
/// and `event/` keep their owner, so the user can put nothing in `supervise/`. Those that are missing are made, for
/// the supervisor to adopt. What the user owns is left alone; what another user could have planted is refused.
Result<> delegate_service(const std::string& path, Owner user);

enum class Share { services, everything };

/// Delegates every service but those of s6-rc and s6-linux-init. With `everything`, it also lets the user's group
/// command the scanner, and gives the user the directory. It goes on after a failure, and returns them all.
std::vector<Error> delegate_scan_directory(const std::string& path, Owner user, Share share);

}  // namespace senary
