#include "senary/protocol/tai64n.hpp"

#include <algorithm>
#include <ctime>

#include "senary/sys/strings.hpp"

namespace senary {
namespace {

constexpr uint64_t unix_epoch = (uint64_t{1} << 62U) + 37;
/// Keeps the difference of any two stamps within 64 bits of nanoseconds.
constexpr uint64_t latest_second = 9'000'000'000;

uint64_t nanoseconds_of(WallTime time) {
  return static_cast<uint64_t>((time - std::chrono::floor<std::chrono::seconds>(time)).count());
}

uint64_t tai_seconds_of(WallTime time) {
  return unix_epoch + static_cast<uint64_t>(whole_seconds(time.time_since_epoch()));
}

WallTime from_tai(uint64_t seconds, uint64_t nanoseconds) {
  return WallTime(std::chrono::seconds(std::clamp(seconds, unix_epoch, unix_epoch + latest_second) - unix_epoch) +
                  Duration(std::min<uint64_t>(nanoseconds, 999'999'999)));
}

}  // namespace

void append_big_endian(std::string& record, uint64_t value, size_t size) {
  while (size-- > 0) record += static_cast<char>(value >> (8 * size));
}

uint64_t read_big_endian(std::string_view bytes) {
  uint64_t value = 0;
  for (const char byte : bytes) value = value << 8U | static_cast<unsigned char>(byte);
  return value;
}

std::string pack_stamp(WallTime time) {
  std::string packed;
  append_big_endian(packed, tai_seconds_of(time), 8);
  append_big_endian(packed, nanoseconds_of(time), 4);
  return packed;
}

WallTime unpack_stamp(std::string_view bytes) {
  return from_tai(read_big_endian(bytes.substr(0, 8)), read_big_endian(bytes.substr(8, 4)));
}

std::string stamp_label(WallTime time) { return text("@{:016x}{:08x}", tai_seconds_of(time), nanoseconds_of(time)); }

std::optional<WallTime> parse_stamp_label(std::string_view input) {
  if (input.size() < stamp_label_size || input[0] != '@') return std::nullopt;
  const auto seconds = parse_unsigned(input.substr(1, 16), UINT64_MAX, 16);
  const auto nanoseconds = parse_unsigned(input.substr(17, 8), UINT32_MAX, 16);
  return seconds && nanoseconds ? std::optional(from_tai(*seconds, *nanoseconds)) : std::nullopt;
}

std::string readable_stamp(WallTime time, Zone zone) {
  const time_t seconds = whole_seconds(time.time_since_epoch());
  tm parts{};
  (zone == Zone::local ? localtime_r : gmtime_r)(&seconds, &parts);
  return text("{:04}-{:02}-{:02} {:02}:{:02}:{:02}.{:09}", parts.tm_year + 1900, parts.tm_mon + 1, parts.tm_mday,
              parts.tm_hour, parts.tm_min, parts.tm_sec, nanoseconds_of(time));
}

}  // namespace senary
