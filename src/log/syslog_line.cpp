#include "senary/log/syslog_line.hpp"

#include <algorithm>
#include <array>

#include "senary/sys/strings.hpp"

namespace senary::log {
namespace {

/// Both are in the order of their numbers in RFC 5424, and spelt as in syslog.conf.
constexpr auto priorities = std::to_array({"emerg", "alert", "crit", "err", "warn", "notice", "info", "debug"});
constexpr auto facilities =
    std::to_array({"kern",   "user",     "mail",   "daemon",  "auth",    "syslog",  "lpr",     "news",   "uucp",
                   "cron",   "authpriv", "ftp",    "unknown", "unknown", "unknown", "unknown", "local0", "local1",
                   "local2", "local3",   "local4", "local5",  "local6",  "local7",  "mark"});
/// The bits of a code that are above the facility's are ignored.
constexpr uint64_t facility_mask = 127;

/// Takes `<CODE>` off the front, if it is there, and returns its names.
std::string take_code(std::string_view& message) {
  const size_t end = message.starts_with('<') ? message.find_first_not_of("0123456789", 1) : std::string_view::npos;
  if (end == std::string_view::npos || message[end] != '>') return "";
  const auto code = parse_unsigned(message.substr(1, end - 1), UINT32_MAX);
  if (!code) return "";
  message.remove_prefix(end + 1);
  const auto facility = static_cast<size_t>((*code >> 3U) & facility_mask);
  return text("{}.{}: ", facility < facilities.size() ? facilities[facility] : "unknown",
              priorities[*code % priorities.size()]);
}

}  // namespace

std::string syslog_line(std::string_view message, const SyslogFormat& format) {
  const auto is_break = [](char byte) { return byte == '\0' || byte == '\n'; };
  if (message.empty()) return "";
  const bool is_cut = message.size() > format.longest;
  message = message.substr(0, format.longest + 1);
  while (!message.empty() && is_break(message.back())) message.remove_suffix(1);
  std::string line = format.raw ? "" : take_code(message);
  line += message;
  std::replace_if(line.begin(), line.end(), is_break, '~');
  return line + (is_cut ? "...\n" : "\n");
}

}  // namespace senary::log
