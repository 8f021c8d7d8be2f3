// The process `s6-supervise NAME` that a scanner starts for a service. Nothing here runs in the scanner.
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "senary/supervisor/supervise_process.hpp"

namespace senary {
namespace {

class Server {
 public:
  explicit Server(Fd socket) : socket_(std::move(socket)) {}

  Result<int> run() {
    SignalQueue signals = TRY(SignalQueue::open({SIGCHLD}));
    for (;;) {
      std::array<pollfd, 2> watched{{{.fd = socket_.get(), .events = POLLIN, .revents = 0},
                                     {.fd = signals.fd(), .events = POLLIN, .revents = 0}}};
      poll(watched.data(), watched.size(), -1);
      signals.next();
      const auto request = supervise_link::receive(socket_);
      if (request.failed_with(EPIPE)) return 0;
      if (request && (request->is("start") || request->number(1) == script_)) release_script();
      if (request && request->is("start")) TRY(start(*request));
      TRY(report_death());
      std::erase_if(released_, [](pid_t pid) { return waitpid(pid, nullptr, WNOHANG) != 0; });
    }
  }

 private:
  /// An error means that the scanner could not be told, and then the script is not executed.
  Result<> start(const supervise_link::Message& request) {
    Fd gate;
    const auto child = fork_script(request, gate);
    if (!child) return supervise_link::send(socket_, {"failed", text("{}", child.error().code), child.error().message});
    script_ = child->pid;
    is_reported_ = false;
    TRY(supervise_link::send(socket_, {"started", text("{}", script_)}, {child->report.get()}));
    // This fails only if the child has died, which is reported like any death.
    best_effort(write_all(gate, "\n", "the gate"));
    return {};
  }

  /// The child goes on once a byte is written to `gate`, and exits if that is closed first.
  static Result<Child> fork_script(const supervise_link::Message& request, Fd& gate) {
    LaunchPlan plan = TRY(supervise_link::plan_in(request));
    Pipe pipe = TRY(make_pipe());
    gate = std::move(pipe.write);
    // The child waits on a descriptor that it would not have otherwise.
    int place = 3;
    const auto is_target = [&](const Redirection& one) { return one.to == place; };
    while (fcntl(place, F_GETFD) == 0 || std::any_of(plan.redirections.begin(), plan.redirections.end(), is_target))
      ++place;
    plan.redirections.push_back({.from = pipe.read.get(), .to = place});
    return plan.start(cwd, [place]() -> Result<> {
      std::array<char, 1> byte{};
      if (read_some(Fd(place), byte) != 1) return failure(EAGAIN, "s6-supervise has ended");
      return {};
    });
  }

  Result<> report_death() {
    const auto exit = script_ == 0 || is_reported_ ? std::nullopt : peek_exit(script_);
    if (!exit) return {};
    is_reported_ = true;
    return supervise_link::send(socket_, {"died", text("{}", script_), text("{}", exit->wait_status)});
  }

  void release_script() {
    if (script_ != 0) released_.push_back(std::exchange(script_, 0));
  }

  Fd socket_;
  /// The script whose pid the scanner may still use.
  pid_t script_ = 0;
  bool is_reported_ = false;
  /// Earlier scripts that are yet to be reaped.
  std::vector<pid_t> released_;
};

}  // namespace

Result<int> serve_scanner(Fd socket) {
  block_all_signals();
  prctl(PR_SET_NAME, "s6-supervise", 0, 0, 0);
  unsetenv(supervise_link::socket_variable);
  if (fcntl(socket.get(), F_SETFD, FD_CLOEXEC) != 0) return os_error("use {}", supervise_link::socket_variable);
  return Server(std::move(socket)).run();
}

}  // namespace senary
