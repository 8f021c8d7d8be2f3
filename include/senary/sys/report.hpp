#pragma once

#include "senary/sys/clock.hpp"
#include "senary/sys/result.hpp"

namespace senary::report {

/// Names the program at the start of every message.
void set_program(std::string_view name);
std::string_view program();

/// 0 shows errors only, 1 warnings too, 2 (the default) information too.
void set_verbosity(unsigned level);

/// From now on a message waits at most `patience` for room on stderr. Dropped ones are counted in the next.
void never_block(Millis patience = 0ms);

/// Turns the text of a line into the bytes that are written.
using Format = std::string (*)(std::string_view line);
/// Null is the usual printable line. Returns the former format.
Format set_format(Format format);

enum class Level { fatal, error, warning, info };

/// Writes "PROGRAM[ SUBJECT]: LEVEL: MESSAGE" to stderr as one printable line.
void emit(Level level, std::string_view message, std::string_view subject = {});

/// The same in another program's name.
void emit_as(std::string_view speaker, Level level, std::string_view message, std::string_view subject);

/// Writes one line to stderr with no prefix.
void line(std::string_view content);

template <class... Args>
void info(fmt::format_string<const Args&...> message, const Args&... arguments) {
  emit(Level::info, text(message, arguments...));
}

template <class... Args>
void warning(fmt::format_string<const Args&...> message, const Args&... arguments) {
  emit(Level::warning, text(message, arguments...));
}

inline void error(const Error& error) { emit(Level::error, error.message); }

/// Warns if `result` is an error. Returns whether it was a success.
template <class T>
bool check(const Result<T>& result, std::string_view subject = {}) {
  if (!result) emit(Level::warning, result.error().message, subject);
  return static_cast<bool>(result);
}

}  // namespace senary::report
