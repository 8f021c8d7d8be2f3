#include "senary/sys/report.hpp"

#include <poll.h>
#include <unistd.h>

#include <array>

#include "senary/sys/shared_output.hpp"
#include "senary/sys/strings.hpp"

namespace senary::report {
namespace {

constinit std::array<char, 64> program_name{"senary"};
unsigned verbosity = 2;
bool may_block = true;
Millis patience_left = 0ms;
size_t dropped = 0;
Format line_format = nullptr;

std::string formatted(std::string_view line) {
  return line_format != nullptr ? line_format(line) : printable(line) + '\n';
}

bool write_or_drop(std::string_view bytes) {
  // Opened for each message: they are rare, and stderr may have been redirected since the last.
  SharedOutput output(STDERR_FILENO);
  const Instant deadline = now() + (dropped == 0 ? patience_left : 0ms);
  while (!bytes.empty()) {
    const ssize_t count = output.write_some(bytes);
    if (count >= 0) {
      bytes.remove_prefix(static_cast<size_t>(count));
    } else if (errno != EAGAIN || now() >= deadline || wait_for(STDERR_FILENO, POLLOUT, deadline) == 0) {
      return false;
    }
  }
  return true;
}

}  // namespace

void set_program(std::string_view name) { program_name[name.copy(program_name.data(), program_name.size() - 1)] = 0; }

std::string_view program() { return program_name.data(); }

void set_verbosity(unsigned level) { verbosity = level; }

Format set_format(Format format) { return std::exchange(line_format, format); }

void never_block(Millis patience) {
  may_block = false;
  patience_left = patience;
}

void line(std::string_view content) {
  const int saved = errno;
  std::string bytes = formatted(content);
  if (may_block) {
    best_effort(write_all(STDERR_FILENO, bytes, "stderr"));
  } else {
    if (dropped > 0)
      bytes = formatted(text("{}: warning: {} messages were dropped: stderr was full", program(), dropped)) + bytes;
    dropped = write_or_drop(bytes) ? 0 : dropped + 1;
  }
  errno = saved;
}

void emit(Level level, std::string_view message, std::string_view subject) {
  emit_as(program(), level, message, subject);
}

void emit_as(std::string_view speaker, Level level, std::string_view message, std::string_view subject) {
  if ((level == Level::warning && verbosity < 1) || (level == Level::info && verbosity < 2)) return;
  constexpr std::array labels{"fatal", "error", "warning", "info"};
  line(text("{}{}{}: {}: {}", speaker, subject.empty() ? "" : " ", subject, labels[static_cast<size_t>(level)],
            message));
}

}  // namespace senary::report
