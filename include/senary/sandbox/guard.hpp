#pragma once

#include <set>

#include "senary/sandbox/container.hpp"
#include "senary/sandbox/engine.hpp"

namespace senary::sandbox {

/// The host's end of guard.sh, which can signal everything that one command has started in a container.
class Guard {
 public:
  /// `user` is a uid, or empty for the container's own.
  Guard(Engine& engine, std::string container, std::string token, std::string user = {});
  Guard(const Guard&) = delete;
  Guard& operator=(const Guard&) = delete;
  /// Ends the guard and leaves the command alone. If this process dies instead, the guard kills the command.
  ~Guard();

  /// Returns once the guard stands by. Fails with ENOEXEC if no shell runs, and with another code if the engine cannot
  /// start any process there or if the container's user cannot enter `directory`.
  Result<> start(const std::string& directory = {});

  /// `name` is TERM or KILL. Returns the uids of the processes that it may not signal.
  Result<std::set<std::string>> signal(std::string_view name);

 private:
  Result<std::string> read_line();
  void stop();

  Engine& engine_;
  std::string container_;
  std::string token_;
  std::string user_;
  pid_t client_ = 0;
  Fd orders_;
  Fd answers_;
};

/// The words that go before a command in the container, so that a guard with that token recognises it. They also
/// unpack its variables.
Strings guarded_prefix(const std::string& token, const Container& container);

}  // namespace senary::sandbox
