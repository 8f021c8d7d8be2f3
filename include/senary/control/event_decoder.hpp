#pragma once

#include "senary/control/observer.hpp"

namespace senary::control {

struct Event {
  /// `died` is any end of `run`. `down` and `failed` follow it only if no restart does.
  enum class Kind { up, ready, died, down, failed, missed, job_start, job_end };
  Kind kind;
  WallTime time;
  /// 0 if it is not known.
  pid_t pid = 0;
  /// 128 plus the signal, if there was one.
  std::optional<int> exit = std::nullopt;
};
const char* name_of(Event::Kind kind);

/// Turns the letters that one service's supervisor sends into events, as a pure function. A letter carries no details,
/// so those come from the service's files, as far as they still tell them.
class EventDecoder {
 public:
  /// For a service whose life so far is not to be told.
  void skip_past(const Observation& seen);
  /// For a service that has been found only after it began.
  std::vector<Event> tell_past(const Observation& seen, WallTime now);
  /// `seen` has been read after the letters.
  std::vector<Event> tell(std::string_view letters, const Observation& seen, WallTime now);
  /// Whether s6-rc's verdict, `down` or `failed`, adds to what has been told. A supervisor sends no letter if it is a
  /// pending restart that is called off.
  bool is_news(Event::Kind verdict);

 private:
  /// Drops the letters of changes that were in the files already when they were first read.
  std::string without_repeats(std::string_view letters);
  std::optional<Event::Kind> judge_rest(const Observation& seen, bool is_latest) const;

  bool is_up_ = false;
  bool is_ready_ = false;
  bool has_given_up_ = false;
  /// How it has come to rest, if it has.
  std::optional<Event::Kind> verdict_ = Event::Kind::down;
  pid_t pid_ = 0;
  pid_t job_pid_ = 0;
  std::optional<int> last_exit_;
  WallTime last_death_;
  unsigned restarts_ = 0;
};

}  // namespace senary::control
