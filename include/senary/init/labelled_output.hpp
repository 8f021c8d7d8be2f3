#pragma once

#include <list>

#include "senary/init/helper.hpp"
#include "senary/supervisor/launch.hpp"

namespace senary::init {

/// With SENARY_LOG_PREFIX: runs the relay and gives it pipes from the services. Init never reads them, so a slow
/// reader of the container's log cannot hold it up. It does hold them, so that they survive the relay.
class LabelledOutput {
 public:
  explicit LabelledOutput(EventLoop& loop);

  /// Does nothing unless SENARY_LOG_PREFIX asks for it.
  Result<> start();
  /// If it cannot, the script keeps init's own streams.
  void connect(const std::string& service, Launch& launch);
  /// From now on the relay ends once every writer has.
  void close();
  /// Closes, and waits until the relay has passed on what is left.
  void stop();

  pid_t pid() const { return relay_ ? relay_->pid() : 0; }
  /// For `pipes_to_relay`; -1 if there is no relay.
  int socket() const { return to_relay_.get(); }

 private:
  struct Held {
    Held(LabelledOutput& owner, std::string service, std::array<Fd, 2> read_ends, std::vector<Fd> write_ends);

    std::string label;
    std::array<Fd, 2> streams;
    /// Kept until the relay has the pipes. Later scripts of the service share them, so that a relay which is blocked
    /// costs a service one pair of pipes, however often it restarts.
    std::vector<Fd> writers;
    /// The relay that has them.
    pid_t sent_to = 0;
    std::array<Watch, 2> hangups;
  };

  bool send(Held& held);
  void send_pending();
  void on_hangup(Held& held, size_t stream);
  void let_go_if_done(Held& held);

  EventLoop& loop_;
  Fd to_relay_;
  Fd relay_end_;
  std::optional<Helper> relay_;
  std::list<Held> held_;
  bool is_closing_ = false;
  Timer retry_;
};

/// A stdout and a stderr that lead to the relay, for a process that does not hold them; none if that fails.
std::vector<Fd> pipes_to_relay(FdView socket, const std::string& label);

}  // namespace senary::init
