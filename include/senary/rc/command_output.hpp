#pragma once

#include <list>

#include "senary/container/relay_socket.hpp"
#include "senary/sys/event_loop.hpp"
#include "senary/sys/shared_output.hpp"
#include "senary/sys/spawn.hpp"

namespace senary::rc {

/// The way from this process to the relay.
struct Relay {
  /// If there is none, or a user may have put another socket in its place, commands keep this process's streams.
  static Relay open(bool echoes);

  Fd socket;
  Labels labels = Labels::none;
  /// What the commands write shows on this process's streams too.
  bool echoes = false;
};

/// The pipes of one command to the relay.
class CommandOutput {
 public:
  /// If that succeeds, `request` has them as its stdout and stderr.
  CommandOutput(EventLoop& loop, const Relay& relay, const std::string& label, SpawnRequest& request);

  /// Call it once the command has started.
  void close_writers() { writers_.clear(); }
  /// Whether the relay has passed on all that has been written. What the command has left running may write more.
  bool is_passed_on() const;
  /// Whether all writers have gone, and only the reader of this process's streams is behind.
  bool is_echoing_the_rest() const;

 private:
  struct Receipt {
    Receipt(EventLoop& loop, Fd pipe, int stream);
    void take();

    Fd input;
    SharedOutput output;
    std::string unwritten;
    Watch watch;
    Timer retry;
  };

  Result<> connect(EventLoop& loop, const Relay& relay);

  RelayedPipes pipes_;
  std::vector<Fd> writers_;
  std::list<Receipt> receipts_;
};

}  // namespace senary::rc
