#pragma once

#include <regex.h>

#include <memory>

#include "senary/sys/clock.hpp"
#include "senary/sys/strings.hpp"

namespace senary::log {

/// A POSIX extended regular expression, with musl's extensions in every build.
class Pattern {
 public:
  /// Matches every line.
  Pattern() = default;
  static Result<Pattern> compile(const std::string& expression);
  bool matches(const char* line) const { return !compiled_ || regexec(compiled_.get(), line, 0, nullptr, 0) == 0; }

 private:
  struct Free {
    void operator()(regex_t* compiled) const;
  };
  std::unique_ptr<regex_t, Free> compiled_;
};

/// `+regex`, `-regex` or `f`.
struct Selection {
  enum class Kind { select, deselect, untouched };
  Kind kind;
  Pattern pattern;
};

/// How a log directory is rotated.
struct Rotation {
  uint64_t most_archives = 10;
  uint64_t file_size = 99999;
  /// 0 for no limit.
  uint64_t total_size = 0;
  /// At most half of `file_size`.
  uint64_t tolerance = 2000;
  /// 0 for never.
  std::chrono::seconds period = 0s;
  /// A command line; empty for none.
  Strings processor;
};

/// An action, with the control directives that were in force for it.
struct Action {
  enum class Kind { forward, alert, status, directory };
  Kind kind = Kind::forward;
  /// The selections between the previous action and this one.
  std::vector<Selection> selections;
  bool tai_stamp = false;
  bool readable_stamp = false;
  /// With its final space.
  std::string prefix;
  /// Of a status file or a directory.
  std::string path;
  /// Of an alert or a status file; 0 for no limit.
  size_t size = 0;
  Millis cooldown = 0ms;
  Rotation rotation;
};

struct Script {
  /// At least one.
  std::vector<Action> actions;
  /// The directives after the last action, which have no effect.
  Strings unused;
};

/// Parses the directives of s6-log, touching no file. A mistake is EINVAL.
Result<Script> parse_script(const Strings& directives);

}  // namespace senary::log
