#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "senary/sys/result.hpp"

namespace senary {

using Strings = std::vector<std::string>;

inline constexpr std::string_view blanks = " \t\r\n\v\f";
inline constexpr std::string_view utf8_bom = "\xEF\xBB\xBF";

/// Digits only: no sign, no blanks, and nothing above `most`.
std::optional<uint64_t> parse_unsigned(std::string_view digits, uint64_t most = std::numeric_limits<uint32_t>::max(),
                                       int base = 10);

/// A decimal number such as 2 or 0.5, in thousandths, rounded up.
std::optional<uint64_t> parse_thousandths(std::string_view written);

std::string_view trim(std::string_view input);
std::string lowercase(std::string_view input);

/// The non-empty pieces between any of `separators`.
Strings split(std::string_view input, std::string_view separators = blanks);
std::string join(const Strings& pieces, std::string_view separator);

/// Whether `name` is in a list whose items are separated by single spaces.
bool is_listed(std::string_view name, std::string_view list);

/// A list whose items may hold any byte but NUL, as in /proc/PID/cmdline. Empty items are kept.
std::string pack_strings(const Strings& items);
Strings unpack_strings(std::string_view packed);

/// `1`, `true`, `yes`, `on` and `enabled`, or their opposites, in any case and between any blanks or quotes. Empty is
/// off.
std::optional<bool> parse_switch(std::string_view value);
/// Whether that is on.
bool is_true(std::string_view value);
/// Only `1`, `true` or `yes`: for what keeps root, or has to agree with another program's reading.
bool is_strictly_true(std::string_view value);

/// The length of the UTF-8 character at the front, or 0 if that is not a valid one.
size_t utf8_length(std::string_view input);

/// Safe for a terminal and for one line of a log: control characters and invalid UTF-8 become \xNN.
std::string printable(std::string_view input);

/// `printable`, in quotes and cut to a length that suits a message.
std::string quote(std::string_view input);

bool looks_like_utf16(std::string_view content);

/// A text file as an editor saved it, without its BOM and with LF line ends. UTF-16 is an error that names `file`.
Result<std::string> clean_text(std::string_view content, std::string_view file);

/// "; did you mean X?" for the candidate nearest to a mistyped word, or nothing if none is near.
std::string suggestion(std::string_view word, const Strings& candidates);

std::string_view base_name(std::string_view path);
std::string dir_name(std::string_view path);

}  // namespace senary
