#include <unistd.h>

#include <array>

#include "senary/commands/catalog.hpp"
#include "senary/protocol/tai64n.hpp"

namespace senary::commands {
namespace {

Result<int> run(const Invocation& /*call*/) {
  std::array<char, 8192> buffer;
  bool in_line = false;
  while (const ssize_t count = read_some(STDIN_FILENO, buffer)) {
    if (count < 0) return os_error("read from stdin");
    std::string output;
    for (const char byte : std::span(buffer).first(static_cast<size_t>(count))) {
      if (!in_line) output += stamp_label(wall_now()) + ' ';
      output += byte;
      in_line = byte != '\n';
    }
    TRY(print(output));
  }
  if (in_line) TRY(print("\n"));
  return 0;
}

}  // namespace

constinit const Command s6_tai64n{
    .name = "s6-tai64n",
    .summary = "Copy stdin to stdout with a TAI64N stamp before each line",
    .most_operands = unlimited,
    .run = run,
};

}  // namespace senary::commands
