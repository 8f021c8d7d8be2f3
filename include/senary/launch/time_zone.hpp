#pragma once

#include <functional>

#include "senary/launch/schedule.hpp"

namespace senary::launch {

using Moment = std::chrono::sys_seconds;

/// How far local time is ahead of UTC at a moment.
using TimeZone = std::function<Seconds(Moment)>;

/// The files of an image, for a look at its zones.
struct ZoneFiles {
  /// What goes before a path of the image to name it for us.
  std::string root;
  /// The first bytes of a regular file of the image, or nothing.
  std::function<std::string(const std::string& path)> head;
};

/// A value of TZ for which glibc and musl both use the zone that `tz` means, or with none that of /etc/localtime. An
/// installed zone wins over reading its name as a rule. It fails where they would use UTC or guess at daylight saving.
Result<std::string> resolve_zone(const std::optional<std::string>& tz, const ZoneFiles& files);

/// Whether a value of TZ could lead to a file that is not among the installed zones.
bool names_zone_by_path(std::string_view tz);

/// That zone on this machine.
Result<TimeZone> time_zone_of(const std::optional<std::string>& tz);

}  // namespace senary::launch
