#include "senary/protocol/settings.hpp"

#include <algorithm>

#include "senary/sys/signals.hpp"

namespace senary {
namespace {

constexpr int highest_descriptor = 65535;

}  // namespace

Result<std::optional<std::string>> SettingsReader::word(const char* name) const {
  // Looked at first, so that a link to a device is not opened.
  FileInfo info;
  if (fstatat(dir_, name, &info, 0) != 0) {
    if (errno == ENOENT) return std::optional<std::string>();
    return os_error("read {}", name);
  }
  if (!S_ISREG(info.st_mode)) return failure(EINVAL, "{} is not a regular file", name);
  const std::string content = TRY(clean_text(TRY(read_file(dir_, name, largest_setting)), name));
  const std::string_view rest = trim(content);
  return std::optional(std::string(trim(rest.substr(0, rest.find('\n')))));
}

Error SettingsReader::invalid(const char* name, std::string_view value, std::string_view expected) const {
  // The file could have been swapped since it was read, so the quotation must match what is there without a link.
  const auto file = open_regular(dir_, name, O_RDONLY, Links::refuse);
  const bool quotable = file && inspect(*file).ignoring_error().st_nlink == 1 &&
                        read_all(*file, largest_setting, name).value_or("").find(value) != std::string::npos;
  return failure(EINVAL, "invalid {}{}: expected {}", name, quotable ? " " + quote(value) : "", expected);
}

Result<std::optional<unsigned>> SettingsReader::number(const char* name) const {
  const auto value = TRY(word(name));
  if (!value) return std::optional<unsigned>();
  const auto parsed = parse_unsigned(*value);
  if (!parsed) return invalid(name, *value, "a whole number");
  return std::optional(static_cast<unsigned>(*parsed));
}

Result<std::optional<Millis>> SettingsReader::duration(const char* name, Units units) const {
  const auto value = TRY(word(name));
  if (!value) return std::optional<Millis>();
  const auto parsed = parse_duration(*value, 1ms);
  if (parsed && *parsed <= longest_time && (units == Units::allowed || parse_unsigned(*value))) return parsed;
  return invalid(name, *value,
                 units == Units::allowed ? "milliseconds, or a time such as 30s" : "a whole number of milliseconds");
}

Result<std::optional<int>> SettingsReader::descriptor(const char* name) const {
  const auto value = TRY(word(name));
  if (!value) return std::optional<int>();
  const auto parsed = parse_unsigned(*value, highest_descriptor);
  if (!parsed || *parsed == 0) return invalid(name, *value, "a descriptor number such as 3");
  return std::optional(static_cast<int>(*parsed));
}

Result<std::optional<int>> SettingsReader::signal(const char* name) const {
  const auto value = TRY(word(name));
  if (!value) return std::optional<int>();
  const auto parsed = parse_signal(*value);
  if (!parsed) return invalid(name, *value, "a signal such as SIGTERM");
  return parsed;
}

Result<std::optional<std::string>> SettingsReader::condition() const {
  auto name = TRY(word("condition-env"));
  if (name && !is_variable_name(*name)) return invalid("condition-env", *name, "the name of a variable");
  return name;
}

Result<std::optional<Identity>> SettingsReader::run_as() const {
  const auto who = TRY(word("run-as"));
  if (!who && exists(dir_, "run-as", Links::refuse)) return failure(EINVAL, "run-as is a link to nothing");
  if (!who) return std::optional<Identity>();
  auto identity = resolve_service_user(*who);
  if (identity) return std::optional(std::move(*identity));
  if (is_transient(identity.error().code) || identity.failed_with(damaged_entry)) return identity.error();
  return invalid("run-as", *who, "a user in /etc/passwd, or user:group");
}

Result<std::optional<Backoff>> SettingsReader::backoff() const {
  const char* name = "restart-backoff";
  const auto value = TRY(word(name));
  if (!value) return std::optional<Backoff>();
  if (const auto backoff = parse_backoff(*value); backoff && split(*value).size() == 2) return backoff;
  return invalid(name, *value, "MIN MAX in milliseconds or with units, with MIN from 1 to MAX, such as 1s 30s");
}

std::optional<Backoff> parse_backoff(std::string_view written) {
  const Strings bounds = split(written, " \t,:");
  if (bounds.empty() || bounds.size() > 2) return std::nullopt;
  const auto least = parse_duration(bounds.front(), 1ms);
  const auto most = parse_duration(bounds.back(), 1ms);
  if (!least || !most || *least == 0ms || *least > *most || *most > longest_time) return std::nullopt;
  return Backoff{.least = *least, .most = *most};
}

}  // namespace senary
