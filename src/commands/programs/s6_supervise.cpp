#include <unistd.h>

#include "senary/commands/catalog.hpp"
#include "senary/supervisor/deletion_watch.hpp"
#include "senary/supervisor/engine.hpp"
#include "senary/supervisor/service.hpp"
#include "senary/sys/directory.hpp"

namespace senary::commands {
namespace {

using On = machine::Event::Kind;

/// The engine with a single service.
class Supervisor final : public Service::Host {
 public:
  Supervisor(Fd dir, const std::string& name)
      : service_(loop_, *this, delegation_, std::move(dir), {}, name),
        deletions_(loop_, [this] { stop_if_deleted(); }),
        kill_timer_(loop_, [this] { service_.command('K'); }) {}

  Result<int> run() {
    TRY(loop_.open({SIGCHLD, SIGTERM, SIGHUP, SIGQUIT, SIGINT},
                   [this](const ReceivedSignal& signal) { on_signal(signal.number); }));
    if (const auto acquired = service_.acquire(); !acquired) {
      const bool misuse = acquired.failed_with(EBUSY) || acquired.failed_with(ENOTDIR) || acquired.failed_with(EINVAL);
      return fail(misuse ? 100 : 111, within(service_.name(), acquired.error()));
    }
    deletions_.watch_parent_of(service_.name());
    service_.begin();
    while (!service_.released()) {
      loop_.turn();
      if (code_) service_.handle({.kind = On::retire});
    }
    return code_.value_or(0);
  }

 private:
  void on_signal(int signal) {
    const pid_t running = service_.state().status.pid;
    if (signal == SIGTERM) service_.handle({.kind = On::retire});
    if (signal == SIGHUP) service_.command('x');
    if (signal == SIGINT && running != 0) best_effort(send_signal(-running, SIGINT));
    if (signal == SIGINT || signal == SIGQUIT) service_.handle({.kind = On::abandon});
  }

  void stop_if_deleted() {
    if (!is_removed(service_.dir())) return;
    service_.handle({.kind = On::retire});
    kill_timer_.set(now() + deleted_service_grace);
  }

  void stop_container(int code) override { code_ = code; }

  /// Once told to exit with the service, it must not be what keeps a pipe to or from the service open.
  void changed() override {
    if (!service_.state().leaving || !service_.state().status.want_up || std::exchange(streams_closed_, true)) return;
    const Fd null = open_at(cwd, "/dev/null", O_RDWR).ignoring_error();
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO}) dup2(null.get(), stream);
  }

  EventLoop loop_;
  Delegation delegation_;
  Service service_;
  DeletionWatch deletions_;
  Timer kill_timer_;
  std::optional<int> code_;
  bool streams_closed_ = false;
};

bool serves_scanner() { return !variable(supervise_link::socket_variable).empty(); }

Result<int> run(const Invocation& call) {
  if (const auto socket = parse_unsigned(variable(supervise_link::socket_variable), INT32_MAX))
    return serve_scanner(Fd(static_cast<int>(*socket)));
  TRY(prepare_to_supervise());
  return Supervisor(TRY(open_directory(cwd, call.operands[0])), call.operands[0]).run();
}

}  // namespace

constinit const Command s6_supervise{
    .name = "s6-supervise",
    .summary = "Supervise one service directory",
    .operands = "SERVICEDIR",
    .least_operands = 1,
    .most_operands = unlimited,
    .completes = Completes::service_paths,
    .passes_all_on = serves_scanner,
    .details =
        "SIGTERM stops the service and exits, SIGHUP exits once the service has died, SIGQUIT\n"
        "exits at once, and SIGINT does so after passing the signal to the service's group.",
    .run = run,
};

}  // namespace senary::commands
