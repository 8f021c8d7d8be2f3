#include <unistd.h>

#include <array>

#include "senary/commands/catalog.hpp"
#include "senary/protocol/tai64n.hpp"

namespace senary::commands {
namespace {

constexpr auto options = std::to_array<Option>({
    {'g', "utc", nullptr, "Print UTC instead of local time"},
});

std::string translate(const std::string& head, Zone zone) {
  const auto time = parse_stamp_label(head);
  // A stamp that is out of range comes back clamped, and is better left as it is than shown as a wrong date.
  return time && stamp_label(*time) == lowercase(head) ? readable_stamp(*time, zone) : head;
}

Result<int> run(const Invocation& call) {
  const Zone zone = call.has("utc") ? Zone::utc : Zone::local;
  std::array<char, 8192> buffer;
  // The start of a line, held back until it is as long as a stamp.
  std::string head;
  bool in_head = true;
  while (const ssize_t count = read_some(STDIN_FILENO, buffer)) {
    if (count < 0) return os_error("read from stdin");
    std::string output;
    for (const char byte : std::span(buffer).first(static_cast<size_t>(count))) {
      (in_head ? head : output) += byte;
      if (in_head && (byte == '\n' || head.size() == stamp_label_size)) {
        output += translate(std::exchange(head, ""), zone);
        in_head = false;
      }
      if (byte == '\n') in_head = true;
    }
    TRY(print(output));
  }
  TRY(print(head));
  return 0;
}

}  // namespace

constinit const Command s6_tai64nlocal{
    .name = "s6-tai64nlocal",
    .summary = "Copy stdin to stdout, turning a TAI64N stamp that starts a line into a date and time",
    .most_operands = unlimited,
    .options = options,
    .run = run,
};

}  // namespace senary::commands
