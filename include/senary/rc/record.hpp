#pragma once

#include "senary/control/observer.hpp"

/// What is on record of a service of s6-rc, and the one judgement of how it stands.
namespace senary::rc {

/// What a transition last did with a service. A longrun's supervisor knows how it has done since.
enum class State : char {
  down = 'd',
  starting = 's',
  up = 'u',
  stopping = 'p',
  failed = 'f',
  /// Its condition is not met. For its dependants that is as good as up.
  skipped = 'k',
};

/// Why a start is owed.
enum class Owed : uint8_t {
  none,
  /// A command is waiting for it. This reason alone lapses when that command ends.
  request,
  boot,
  /// `senary apply` has found it new or changed.
  apply,
  /// It was running, and was to be down only for a moment.
  restart,
  /// It is down for the sake of a need that someone has stopped, and comes back with that.
  need,
};

/// Stands for a process that moves services, and is never used again. 0 is nobody.
using Ticket = uint32_t;

struct Record {
  State state = State::down;
  /// How a oneshot's last command ended.
  std::optional<int> wait_status = std::nullopt;
  WallTime changed_at = {};
  /// `Live::generation` at that time.
  uint32_t generation = 0;

  Owed owed = Owed::none;
  /// The latest request wants it down. Nothing starts it while that request lasts.
  bool must_stop = false;
  /// That request does not wait long for a oneshot's `up`.
  bool cuts_short = false;
  Ticket requester = 0;
  /// Who is starting or stopping it, and the pid of a oneshot's command, which may outlive them.
  Ticket mover = 0;
  pid_t command = 0;

  /// The mover was killed before it knew how the command had ended.
  bool is_lost = false;
  /// `senary apply` has begun to rewrite its directory, which may now match no definition.
  bool is_stale = false;

  bool counts_as_up() const { return state == State::up || state == State::skipped; }
  bool is_moving() const { return state == State::starting || state == State::stopping; }
  bool is_busy() const { return mover != 0 || command != 0; }
  bool is_held_down() const { return must_stop && requester != 0; }
};

/// In the order of liveliness.
enum class Standing { stopped, owed, failed, skipped, done, starting, up };

struct Assessment {
  Standing standing = Standing::stopped;
  /// The record's reason, unless it has lapsed or someone has run the service by hand since.
  Owed owed = Owed::none;
  /// There is something to stop: a process, a wish for one, or the work of a oneshot.
  bool is_active = false;
  /// The record is behind the supervisor. This is the state that would catch up.
  std::optional<State> caught_up = std::nullopt;
  Record record = {};

  bool is_wanted() const { return standing >= Standing::starting; }
  /// What needs it may start.
  bool is_serving() const { return standing == Standing::up || (has_ended() && standing != Standing::failed); }
  /// It stays as it is unless it changes or someone names it.
  bool has_ended() const { return standing >= Standing::failed && !is_wanted(); }
};

/// `seen` is null for a oneshot. The first row that fits counts.
///
/// | Longrun                                | Oneshot            | Standing                          |
/// |----------------------------------------|--------------------|-----------------------------------|
/// | A request holds it down                | The same           | `owed` if a start is, or `stopped`|
/// | Wanted up, running and ready           | Has succeeded      | `up`                              |
/// | Wanted up                              | Its `up` runs      | `starting`                        |
/// | A start is owed                        | The same           | `owed`                            |
/// | Left out by `condition-env`            | The same           | `skipped`                         |
/// | Has ended, as `--restart` lets it      |                    | `done`                            |
/// | Given up on, or its start has failed   | Its `up` has failed| `failed`                          |
/// | Otherwise                              | Otherwise          | `stopped`                         |
Assessment assess(const Record& record, const control::Observation* seen);

}  // namespace senary::rc
