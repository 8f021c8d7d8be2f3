#pragma once

#include "senary/client/log_follow.hpp"
#include "senary/operations/service_list.hpp"

namespace senary::operations {

/// The directory that the service's s6-log writes, or the lines that the relay keeps. ENOENT, with the remedy, if
/// there is neither.
Result<LogSource> find_log(const ServiceList& list, const Entry& entry);

/// The last lines of its log; none if there is no log or it cannot be read.
Strings recent_lines(const ServiceList& list, const Entry& entry, size_t count);

}  // namespace senary::operations
