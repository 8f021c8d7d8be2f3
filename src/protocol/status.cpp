#include "senary/protocol/status.hpp"

#include <sys/wait.h>

#include "senary/sys/signals.hpp"

namespace senary {
namespace {

constexpr size_t short_size = 35;
constexpr size_t long_size = 43;
enum Flag : unsigned { paused = 1, finishing = 2, want_up = 4, ready = 8 };

}  // namespace

std::string pack_status(const Status& status) {
  std::string outcome;
  append_big_endian(outcome, static_cast<uint64_t>(status.wait_status), 2);
  outcome += static_cast<char>((status.paused ? paused : 0U) | (status.finishing ? finishing : 0U) |
                               (status.want_up ? want_up : 0U) | (status.ready ? ready : 0U));
  std::string record = pack_stamp(status.changed_at) + pack_stamp(status.ready_at);
  append_big_endian(record, static_cast<uint64_t>(status.pid), 8);
  // s6 2.13 reads these eight bytes as the group and keeps the low four; the others read the first three.
  record += outcome;
  append_big_endian(record, static_cast<uint64_t>(status.pid), 5);
  return record + outcome;
}

Result<Status> unpack_status(std::string_view record) {
  if (record.size() != short_size && record.size() != long_size) {
    return failure(EPROTO, "supervise/status has {} bytes, not {} or {}", record.size(), short_size, long_size);
  }
  const uint64_t pid = read_big_endian(record.substr(24, 8));
  if (pid > INT32_MAX) return failure(EPROTO, "supervise/status holds an impossible pid");
  const unsigned flags = static_cast<unsigned char>(record.back());
  return Status{.changed_at = unpack_stamp(record),
                .ready_at = unpack_stamp(record.substr(packed_stamp_size)),
                .pid = static_cast<pid_t>(pid),
                .wait_status = static_cast<int>(read_big_endian(record.substr(record.size() - 3, 2))),
                .paused = (flags & paused) != 0,
                .finishing = (flags & finishing) != 0,
                .want_up = (flags & want_up) != 0,
                .ready = (flags & ready) != 0};
}

bool is_combined_status(std::string_view record) {
  return record.size() == long_size && record.substr(32, 3) == record.substr(40);
}

std::string pack_death(WallTime at, int wait_status) {
  return pack_stamp(at) + static_cast<char>(shell_exit_code(wait_status)) +
         static_cast<char>(WIFSIGNALED(wait_status) ? WTERMSIG(wait_status) : 0);
}

std::vector<Death> unpack_deaths(std::string_view tally) {
  std::vector<Death> deaths;
  for (; tally.size() >= packed_death_size; tally.remove_prefix(packed_death_size)) {
    deaths.push_back(
        {unpack_stamp(tally), static_cast<unsigned char>(tally[12]), static_cast<unsigned char>(tally[13])});
  }
  return deaths;
}

}  // namespace senary
