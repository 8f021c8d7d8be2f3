#pragma once

#include "senary/account/identity.hpp"
#include "senary/sys/files.hpp"
#include "senary/sys/strings.hpp"

namespace senary {

inline constexpr size_t largest_setting = 4096;
/// Some 49 days, which is what s6 can count.
inline constexpr Millis longest_time{UINT32_MAX};
inline constexpr Millis default_finish_timeout = 5000ms;

struct Backoff {
  Millis least;
  Millis most;
  bool operator==(const Backoff&) const = default;
};

/// `MIN,MAX` or `MIN MAX`, or one time for both. A bare number is milliseconds.
std::optional<Backoff> parse_backoff(std::string_view written);

/// The one-value files of a service directory. Each call reads its file anew. An absent file gives no value; an
/// invalid one gives an error that names it. A BOM, CRLF and surrounding blanks are ignored.
class SettingsReader {
 public:
  explicit SettingsReader(FdView dir) : dir_(dir) {}

  bool flag(const char* name) const { return exists(dir_, name); }
  /// Whether the file is known not to exist.
  bool absent(const char* name) const { return !exists(dir_, name, Links::refuse) && errno == ENOENT; }

  /// The first line that is not blank.
  Result<std::optional<std::string>> word(const char* name) const;
  Result<std::optional<unsigned>> number(const char* name) const;
  /// The files of s6 hold milliseconds alone.
  enum class Units { refused, allowed };
  Result<std::optional<Millis>> duration(const char* name, Units units = Units::refused) const;
  /// A descriptor number other than 0.
  Result<std::optional<int>> descriptor(const char* name) const;
  Result<std::optional<int>> signal(const char* name) const;
  /// `restart-backoff`
  Result<std::optional<Backoff>> backoff() const;
  /// The variable that `condition-env` names.
  Result<std::optional<std::string>> condition() const;
  /// The user that `run-as` names.
  Result<std::optional<Identity>> run_as() const;

  /// The error for a bad value, which it quotes only if the file is no link to something else.
  Error invalid(const char* name, std::string_view value, std::string_view expected) const;

 private:
  FdView dir_;
};

}  // namespace senary
