#pragma once

#include <functional>

#include "senary/account/edits.hpp"
#include "senary/sys/clock.hpp"

namespace senary {

using AccountEditor = std::function<Result<AccountEdit>(const AccountTexts&)>;

/// Applies an edit to the account files in `etc` under shadow's lock, and reports its warnings. Returns whether
/// anything changed; if nothing does, nothing is written or locked. Each file is always whole, and running an
/// interrupted edit again completes it. EROFS if a file is read-only, a mount point or a link. The default patience
/// for the lock is shadow's.
Result<bool> rewrite_accounts(const AccountEditor& editor, const std::string& etc = "/etc", Millis patience = 15s);

}  // namespace senary
