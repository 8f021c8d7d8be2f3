#pragma once

#include <list>

#include "senary/init/helper.hpp"
#include "senary/supervisor/launch.hpp"
#include "senary/sys/report.hpp"

namespace senary::init {

/// With SENARY_LOG_PREFIX or SENARY_LOG_FORMAT=json: runs the relay and gives it pipes from the services. Init never
/// reads them, so a slow reader of the container's log cannot hold it up. It does hold them, so that they survive the
/// relay.
class LabelledOutput {
 public:
  explicit LabelledOutput(EventLoop& loop);

  /// Does nothing unless one of them asks for it. With JSON, init's own stdout and stderr lead to the relay too, and so
  /// does whatever inherits them.
  Result<> start();
  /// If it cannot, the script keeps init's own streams. Only JSON labels a service that `has_log`.
  void connect(const std::string& service, Launch& launch, bool has_log);
  /// From now on the relay ends once every writer has.
  void close();
  /// Closes, and waits until the relay has passed on what is left.
  void stop();

  pid_t pid() const { return relay_ ? relay_->pid() : 0; }
  /// For `pipes_to_relay`; -1 if there is no relay.
  int socket() const { return to_relay_.get(); }
  /// With JSON, the stdout and stderr that init had before; else -1.
  std::array<int, 2> console() const { return {console_[0].get(), console_[1].get()}; }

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

  Result<Held*> hold(const std::string& service);
  Result<> label_own_output();
  bool send(Held& held);
  void send_pending();
  void on_hangup(Held& held, size_t stream);
  void let_go_if_done(Held& held);

  EventLoop& loop_;
  Fd to_relay_;
  Fd relay_end_;
  std::array<Fd, 2> console_;
  report::Format console_format_ = nullptr;
  std::optional<Helper> relay_;
  std::list<Held> held_;
  bool is_closing_ = false;
  Timer retry_;
};

/// A stdout and a stderr that lead to the relay, for a process that does not hold them; none if that fails.
std::vector<Fd> pipes_to_relay(FdView socket, const std::string& label);

}  // namespace senary::init
