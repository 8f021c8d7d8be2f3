#pragma once

#include <list>

#include "senary/container/relay_socket.hpp"
#include "senary/init/helper.hpp"
#include "senary/supervisor/launch.hpp"
#include "senary/sys/report.hpp"

namespace senary::init {

/// Runs the relay from the first time that it is needed, and gives it the pipes of services and oneshots. Init never
/// reads them, so a slow reader of the container's log cannot hold it up. It does hold them, so that they survive the
/// relay.
class RelayedOutput {
 public:
  explicit RelayedOutput(EventLoop& loop);

  /// With JSON, init's own stdout and stderr lead to the relay from now on, and so does whatever inherits them.
  Result<> open();
  /// If it cannot, the script keeps init's own streams. Only JSON labels a service that `has_log`.
  void connect(const std::string& service, const FileSettings& settings, Launch& launch, bool has_log);
  /// From now on the relay ends once every writer has.
  void close();
  /// Closes, and waits until the relay has passed on what is left.
  void stop();

  pid_t pid() const { return relay_ ? relay_->pid() : 0; }
  /// With JSON, the stdout and stderr that init had before; else -1.
  std::array<int, 2> console() const { return {console_[0].get(), console_[1].get()}; }

 private:
  struct Held {
    Held(RelayedOutput& owner, RelayedPipes relayed);

    RelayedPipes pipes;
    /// Kept until the relay has the pipes. Later scripts of the service share them, so that a relay which is blocked
    /// costs a service one pair of pipes, however often it restarts.
    std::vector<Fd> writers;
    /// The relay that has them.
    pid_t sent_to = 0;
    std::array<Watch, 2> hangups;
  };

  Result<> start_relay();
  Result<Held*> hold(const std::string& service);
  void take_arrival();
  bool send(Held& held);
  void send_pending();
  void on_hangup(Held& held, size_t stream);
  void let_go_if_done(Held& held);

  EventLoop& loop_;
  Labels labels_ = Labels::none;
  size_t pipe_count_ = 2;
  Fd arrivals_;
  Fd to_relay_;
  Fd relay_end_;
  std::array<Fd, 2> console_;
  report::Format console_format_ = nullptr;
  std::optional<Helper> relay_;
  std::list<Held> held_;
  bool is_closing_ = false;
  Timer retry_;
  Watch arrival_watch_;
};

}  // namespace senary::init
