#include "senary/supervisor/supervise_process.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "senary/supervisor/descriptor_budget.hpp"

namespace senary {
namespace {

/// How long the scanner waits for an answer, which takes the process one fork. No other user can hold it up.
constexpr Millis answer_timeout = 5s;
constexpr Millis wake_interval = 20ms;
constexpr Millis exec_timeout = 1s;
constexpr Millis restart_delay = 100ms;
constexpr Millis retry_interval = 1s;

/// Returns only on failure. Every signal stays blocked across the exec.
Error become_supervise_process(const std::string& name, int socket) {
  const Fd null = open_at(cwd, "/dev/null", O_RDWR).ignoring_error();
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) dup2(null.get(), stream);
  restore_descriptor_limit();
  setenv(supervise_link::socket_variable, text("{}", socket).c_str(), 1);
  const Strings arguments{"s6-supervise", name};
  const std::string executable = own_executable();
  execv(executable.c_str(), CStrings(arguments).get());
  return os_error("execute {}", executable);
}

}  // namespace

SuperviseProcess::SuperviseProcess(EventLoop& loop, FdView dir, const std::string& name)
    : loop_(loop), dir_(dir), name_(name), watch_(loop, [this] { read_report(); }), restart_timer_(loop, [this] {
        keep_running();
      }) {}

void SuperviseProcess::keep_running() { restart_timer_.set(ensure_running() ? never : now() + retry_interval); }

Result<> SuperviseProcess::ensure_running() {
  if (pid_ != 0 && (script_ != 0 || (title_ == name_ && (wait_for(socket_, POLLIN, now()) & POLLHUP) == 0))) return {};
  const pid_t orphan = std::exchange(script_, 0);
  stop();
  script_ = orphan;
  restart_timer_.set(now() + retry_interval);
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) return os_error("create a socket");
  Fd ours(ends[0]);
  const Fd theirs(ends[1]);
  TRY(descriptor_budget::admit(ours, descriptor_budget::Use::pipe));
  pid_ = TRY(spawn({.arguments = {"s6-supervise"},
                    .directory = dir_,
                    .redirections = {{.from = theirs.get(), .to = theirs.get()}},
                    .grouping = Grouping::own_session,
                    .prepare = [&]() -> Result<> { return become_supervise_process(name_, theirs.get()); }}));
  loop_.expect(pid_, [this](int /*wait_status*/) { process_died(); });
  title_ = name_;
  socket_ = std::move(ours);
  auto watched = watch_.start(socket_);
  // Its death, and the new try after that, take the usual way.
  if (!watched) kill(pid_, SIGKILL);
  restart_timer_.set(never);
  return watched;
}

void SuperviseProcess::stop() {
  if (pid_ != 0) kill(pid_, SIGKILL);
  loop_.forget(std::exchange(pid_, 0));
  loop_.forget(std::exchange(script_, 0));
  restart_timer_.set(never);
  watch_.stop();
  socket_.reset();
}

Result<Child> SuperviseProcess::start_script(const LaunchPlan& plan, EventLoop::DeathHandler on_death) {
  const auto asked = [&]() -> Result<> {
    TRY(ensure_running());
    return supervise_link::send_plan(socket_, plan);
  }();
  if (!asked) {
    const int code = asked.failed_with(E2BIG) ? E2BIG : EAGAIN;
    return failure(code, "unable to spawn {}: {}", plan.arguments[0], asked.error().message);
  }
  Child child = TRY(await_start());
  script_ = child.pid;
  on_death_ = std::move(on_death);
  // The loop hears of this death only if the script has passed to us.
  loop_.expect(script_, [this](int wait_status) { script_died(wait_status); });
  // The scanner itself would know the outcome of such a start before it went on.
  if (child.report && !plan.identity && plan.lock_fd < 0) wait_for(child.report, POLLIN, now() + exec_timeout);
  return child;
}

Result<Child> SuperviseProcess::await_start() {
  const Instant deadline = now() + answer_timeout;
  for (bool killed = false;;) {
    auto answer = supervise_link::receive(socket_);
    if (answer && answer->is("failed")) return Error{answer->number(1), answer->words.at(2)};
    if (answer && answer->is("started")) {
      answer->descriptors.resize(1);
      return Child{.pid = answer->number(1), .report = std::move(answer->descriptors[0])};
    }
    // Any other message is about a script that has been forgotten.
    if (answer) continue;
    if (killed || !answer.failed_with(EAGAIN)) return failure(EAGAIN, "s6-supervise has not answered");
    // Once it is killed it executes no script whose pid it has not sent, so one more look settles the matter.
    killed = now() >= deadline;
    kill(pid_, killed ? SIGKILL : SIGCONT);
    wait_for(socket_, POLLIN, now() + wake_interval);
  }
}

void SuperviseProcess::forget(pid_t script) {
  if (script == script_) script_ = 0;
  loop_.forget(script);
  best_effort(supervise_link::send(socket_, {"reap", text("{}", script)}));
}

void SuperviseProcess::read_report() {
  const auto report = supervise_link::receive(socket_);
  if (report.failed_with(EPIPE)) watch_.stop();
  if (report && report->is("died") && report->number(1) == script_) script_died(report->number(2));
}

void SuperviseProcess::script_died(int wait_status) {
  const pid_t dead = std::exchange(script_, 0);
  loop_.forget(dead);
  std::exchange(on_death_, {})(wait_status);
  best_effort(supervise_link::send(socket_, {"reap", text("{}", dead)}));
}

void SuperviseProcess::process_died() {
  pid_ = 0;
  watch_.stop();
  socket_.reset();
  restart_timer_.set(now() + restart_delay);
  if (script_ == 0 || has_child(script_)) return;
  // The script has passed to another process, so we would never learn of its death.
  kill(-script_, SIGKILL);
  script_died(SIGKILL);
}

}  // namespace senary
