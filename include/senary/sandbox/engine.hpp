#pragma once

#include "senary/sandbox/settings.hpp"
#include "senary/sys/signals.hpp"
#include "senary/sys/spawn.hpp"

namespace senary::sandbox {

/// How long the engine may take over a question, and over starting or removing a container.
inline constexpr Millis query_timeout = 20s;
inline constexpr Millis change_timeout = 60s;
/// A creation may include a pull, or a copy of the whole image.
inline constexpr Millis creation_timeout = 30min;
/// The pause between two questions about a state that no event announces.
inline constexpr Millis poll_interval = 100ms;

/// $HERMES_DOCKER_BINARY, else docker, else podman.
Result<std::string> find_engine();

/// Goes by the program's name alone, for when the engine must not be called.
Dialect guess_dialect(std::string_view program);

struct Reply {
  int code = 0;
  std::string out;
  std::string err;

  /// The end of `err`, on one line.
  std::string complaint() const;
  /// Whether `err` contains `words`, which are in lower case, in any letter case.
  bool says(std::string_view words) const;
};

/// The docker or podman command. While one exists, SIGINT, SIGTERM and SIGHUP end a wait with EINTR.
class Engine {
 public:
  /// Finds the engine, and makes sure that it answers. From then on it inherits no descriptor of ours, and nothing that
  /// a service manager has told us.
  static Result<Engine> connect();

  bool is_podman() const { return is_podman_; }
  /// At the first call it asks podman, since our own uid tells nothing of one that is remote.
  Result<Dialect> dialect();

  /// Runs the engine to its end, with `variables` added to ours. Any exit code is a reply.
  Result<Reply> call(const Strings& arguments, Millis timeout, const Environment& variables = {},
                     std::string_view input = {});
  /// Returns the output of a call that has to succeed. `action` goes after "unable to".
  Result<std::string> ask(const Strings& arguments, Millis timeout, std::string_view action);

  Result<pid_t> start(const Strings& arguments, SpawnRequest request = {}) const;
  /// The child's wait status. After ETIMEDOUT or EINTR it still runs.
  Result<int> await(pid_t child, Instant deadline);
  Result<> pause(Millis time);

  /// The signal that has ended a wait, or 0.
  int interruption() const { return interruption_; }

 private:
  Result<> check_daemon();
  /// Waits for any signal, or until the deadline.
  Result<> take_signals(Instant deadline);

  std::string program_;
  bool is_podman_ = false;
  std::optional<Dialect> dialect_;
  SignalQueue signals_;
  int interruption_ = 0;
};

/// Ends a child that `Engine::start` has started, and reaps it.
void discard(pid_t child);

}  // namespace senary::sandbox
