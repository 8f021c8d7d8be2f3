#pragma once

#include "senary/account/acting_as.hpp"
#include "senary/operations/service_list.hpp"

namespace senary::operations {

/// Where a service's output can be read.
struct LogSource {
  std::string dir;
  /// Whose rights root reads it with, if it is a user who says where it is.
  std::optional<Identity> reader;

  Result<ActingAs> act() const { return reader ? ActingAs::user(*reader) : ActingAs(); }
};

/// The directory that the service's s6-log writes, or the lines that the relay keeps. ENOENT, with the remedy, if
/// there is neither.
Result<LogSource> find_log(const Entry& entry);

/// The last lines of its log; none if there is no log or it cannot be read.
Strings recent_lines(const Entry& entry, size_t count);

}  // namespace senary::operations
