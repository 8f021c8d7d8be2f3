#pragma once

#include "senary/client/service_dir.hpp"

namespace senary {

/// Whether a scanner runs on the directory. It needs only write access to `.s6-svscan/control`.
Result<bool> scanner_listens(FdView scan_dir);

inline constexpr Millis scan_patience = 5s;

/// Sends letters to a scanner; ENXIO if none listens. After `a`, `h` or `t`, a senary scanner is given a bounded
/// time to act on them. Returns whether it is known to have done so, which is never the case under stock s6.
Result<bool> control_scanner(FdView scan_dir, std::string_view letters, Millis patience = scan_patience);

/// The same for the container's own scanner.
Result<> tell_scanner(std::string_view letters, Millis patience = scan_patience);

}  // namespace senary
