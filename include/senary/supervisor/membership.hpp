#pragma once

#include "senary/sys/clock.hpp"

/// How a service belongs to a scanner's tree and how it leaves, as a pure function. It sits above `machine`, which
/// knows one service and nothing of the scan directory or of a logger's producer.
///
/// | Phase             | Meaning                                               | What `deadline` brings     |
/// |-------------------|-------------------------------------------------------|----------------------------|
/// | supervised        | The usual one                                         |                            |
/// | lapsed            | Let go of by `s6-svc -x`, but still listed            | A new try at supervising   |
/// | stopping          | Retired, and told to stop                             | SIGKILL, if it was deleted |
/// | awaiting_producer | A retired logger whose service is still stopping      | The same                   |
/// | draining          | A logger that reads what its departed service left    | The same                   |
/// | dropped           | Gone from the tree, for good                          |                            |
///
///     lapsed <--> supervised --> awaiting_producer --> draining --> stopping --> dropped
///
/// A service may skip any step to the right, and never takes one back.
namespace senary::membership {

enum class Phase { lapsed, supervised, awaiting_producer, draining, stopping, dropped };

struct State {
  Phase phase = Phase::supervised;
  Instant began_at = {};
  Instant deadline = never;
  /// How often a draining logger that is down may still be started for what is left in its pipe.
  int starts_left = 2;

  bool is_retired() const { return phase > Phase::supervised; }
};

enum class Event {
  /// Supervision begins, or begins again.
  began,
  /// One of the facts may have changed.
  changed,
  timeout,
  /// Stop the service. A logger first reads what its service has written.
  retire,
  /// Stop a logger at once too.
  retire_now,
  /// The directory is gone: like `retire`, but SIGKILL soon follows.
  deleted,
};

struct Facts {
  /// `changing` is a spawn under way, or a running `finish`.
  enum class Service { released, down, changing, up };
  enum class Producer { none, staying, retired, dropped };

  Service service = Service::down;
  bool want_up = false;
  /// It will be let go of once it is down.
  bool leaving = false;
  /// The last scan found it, and the scanner is not closing.
  bool listed = true;

  bool is_logger = false;
  Producer producer = Producer::none;
  /// It has `flag-on-demand`, and its service is stopped.
  bool unneeded = false;
  bool has_unread = false;
  /// This run of the logger will come to the end of all that has been written.
  bool sees_last_input = false;
};

/// Each action but `drop` is answered by `changed`, or by `began`, unless it has changed nothing.
enum class Action {
  none,
  start,
  stop,
  /// SIGKILL for its process group, and `stop`.
  kill,
  /// Let go of it once it is down, as `s6-svc -x` does.
  release,
  /// Close the logger's pipe, so that it reads the rest and exits.
  close_input,
  supervise_again,
  drop,
};

Action step(State& state, Event event, const Facts& facts, Instant now);

}  // namespace senary::membership

/// The supervisor's end of the pipe into a logger, as a pure function.
///
/// | Phase          | Meaning                                                     | What `deadline` brings   |
/// |----------------|-------------------------------------------------------------|--------------------------|
/// | idle           | The pipe is only held, so that either side can restart      |                          |
/// | awaiting_input | An on-demand logger is down until the pipe turns readable   | Its start                |
/// | draining       | The pipe is closed, and one run of the logger is to read it | A look at how far it got |
namespace senary::log_input {

enum class Phase { idle, awaiting_input, draining };

struct State {
  Phase phase = Phase::idle;
  Instant deadline = never;
  /// While draining: the logger's pid, until when it counts as busy, and when it is interrupted even so.
  pid_t reader = 0;
  Instant busy_until = {};
  Instant give_up_at = never;
};

enum class Event {
  /// The logger asks to be told of input.
  awaited,
  readable,
  logger_changed,
  timeout,
  /// Nothing more will be written for now, and the logger may take as long as it needs. It may be repeated.
  close,
  /// The same while a stop command is waiting.
  close_promptly,
};

struct Facts {
  /// The logger's pid if it is up.
  pid_t logger = 0;
  bool logger_down = false;
  bool logger_awaits_input = false;
  /// What waits in the open pipe, and in an earlier one that has been closed.
  bool open_unread = false;
  bool closed_unread = false;
  /// No process holds the closed pipe for writing.
  bool hung_up = false;
};

enum class Action {
  none,
  start_logger,
  /// Close the write end, and tell the logger's supervisor that the coming exit is no crash.
  close,
  /// Close both ends, since nothing is left to read.
  discard,
  /// End this run of the logger with its down signal.
  interrupt,
};

Action step(State& state, Event event, const Facts& facts, Instant now);

}  // namespace senary::log_input
