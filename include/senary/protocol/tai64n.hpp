#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "senary/sys/clock.hpp"

namespace senary {

inline constexpr size_t packed_stamp_size = 12;
/// `@` and 24 hexadecimal digits.
inline constexpr size_t stamp_label_size = 25;

/// Big-endian integers of `size` bytes, as in all of s6's records.
void append_big_endian(std::string& record, uint64_t value, size_t size);
uint64_t read_big_endian(std::string_view bytes);

/// TAI64N: 2^62 + Unix seconds + 37 leap seconds, then nanoseconds.
std::string pack_stamp(WallTime time);
/// Takes 12 bytes. A time that WallTime cannot hold is clamped.
WallTime unpack_stamp(std::string_view bytes);

std::string stamp_label(WallTime time);
/// Reads a label at the start of `input`.
std::optional<WallTime> parse_stamp_label(std::string_view input);

enum class Zone { local, utc };

/// `2026-05-29 10:00:00.123456789`
std::string readable_stamp(WallTime time, Zone zone = Zone::local);

}  // namespace senary
