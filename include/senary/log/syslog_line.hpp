#pragma once

#include <string>
#include <string_view>

namespace senary::log {

struct SyslogFormat {
  /// Leaves `<CODE>` at the start as it is.
  bool raw = false;
  /// A longer message is cut one byte after this.
  size_t longest = 1024;
};

/// One syslog message as exactly one line, in the format of s6-socklog. An empty message gives nothing.
std::string syslog_line(std::string_view message, const SyslogFormat& format);

}  // namespace senary::log
