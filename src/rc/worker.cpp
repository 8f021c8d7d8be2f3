#include "senary/rc/worker.hpp"

#include <sys/prctl.h>
#include <unistd.h>

#include <list>

#include "senary/container/boot_state.hpp"
#include "senary/sys/spawn.hpp"

namespace senary::rc {
namespace {

/// What the worker gets when the command dies.
constexpr int orphaned_signal = SIGHUP;

/// The command's part: it passes signals on, until the worker exits or answers with a code.
Result<int> attend(pid_t worker, FdView answer, bool passes_signals) {
  EventLoop loop;
  std::optional<int> code;
  TRY(loop.open({SIGCHLD, SIGINT, SIGTERM}, [&](const ReceivedSignal& signal) {
    if (signal.number == SIGCHLD) return;
    if (passes_signals) kill(worker, SIGTERM);
    if (!passes_signals) code = code.value_or(1);
  }));
  loop.expect(worker, [&](int wait_status) {
    // SIGTERM ends a worker that is still waiting for the lock.
    code = code.value_or(wait_status == SIGTERM ? 1 : shell_exit_code(wait_status));
  });
  Watch watch(loop, [&] {
    char byte = 0;
    if (read_some(answer, {&byte, 1}) == 1) code = byte;
    watch.stop();
  });
  TRY(watch.start(answer));
  while (!code) loop.turn();
  return *code;
}

void detach_from(pid_t command) {
  // A signal to the command's group, or to every process of its name, is not meant for the worker.
  setsid();
  prctl(PR_SET_NAME, "senary-rc", 0, 0, 0);
  signal(SIGTERM, SIG_DFL);
  signal(orphaned_signal, SIG_DFL);
  prctl(PR_SET_PDEATHSIG, orphaned_signal, 0, 0, 0);
  if (getppid() != command) _exit(1);
}

}  // namespace

bool is_shutting_down() { return boot_state::phase() == boot_state::Phase::closing; }

int Worker::run(const Options& options, const std::function<int(Worker&)>& work) {
  signal(SIGCHLD, SIG_DFL);
  block_signals({SIGINT, SIGTERM});
  const pid_t command = getpid();
  Pipe answer = make_pipe().ignoring_error();
  const pid_t pid = answer.read ? fork() : -1;
  if (pid > 0) {
    answer.write.reset();
    const auto code = attend(pid, answer.read, !options.outlives_signals);
    return code ? *code : shell_exit_code(wait_for_child(pid));
  }
  if (pid == 0) detach_from(command);
  unblock_all_signals();
  Worker worker(options);
  const int code = work(worker);
  worker.linger(answer.write, code);
  return code;
}

Result<> Worker::lock(Live& live) const {
  auto locked = live.lock(options_.deadline);
  return locked.failed_with(EBUSY) ? failure(EBUSY, "timed out: another transition, such as the boot, is under way")
                                   : locked;
}

Result<> Worker::open(Live* live) {
  block_signals({SIGPIPE});
  raise_descriptor_limit();
  TRY(loop_.open({SIGCHLD, SIGINT, SIGTERM, orphaned_signal},
                 [this](const ReceivedSignal& signal) { on_signal(signal.number); }));
  if (live == nullptr) return {};
  Environment environment = TRY(live->environment());
  context_.emplace(
      Context{.loop = loop_, .live = *live, .environment = std::move(environment), .attended = options_.attended});
  return {};
}

void Worker::on_signal(int number) {
  if (number == SIGCHLD || (number == orphaned_signal && options_.outlives_command)) return;
  is_interrupted_ = true;
  if (!transition_) return;
  // The freeze cannot wait for the end of this turn, in which a death could start the next step.
  transition_->freeze();
  if (is_shutting_down()) transition_->interrupt(Interruption::shutdown);
}

Result<> Worker::await(const std::function<bool()>& is_done, const std::function<std::string()>& activity,
                       Instant deadline) {
  while (!is_done()) {
    if (is_interrupted_) return failure(EINTR, "interrupted while waiting for {}", activity());
    if (now() >= deadline) return failure(ETIMEDOUT, "timed out waiting for {}", activity());
    loop_.turn(deadline);
  }
  return {};
}

Result<const Transition*> Worker::move(const Selection& selection, Direction direction, Selection spared) {
  if (is_interrupted_) return failure(EINTR, "interrupted");
  if (is_shutting_down()) return failure(ECANCELED, "the container is shutting down");
  Transition& transition = transition_.emplace(*context_, selection, direction, std::move(spared));
  const auto is_over = [&] {
    transition.advance();
    return transition.over();
  };
  const auto awaited = await(
      is_over, [&] { return transition.activity(); }, options_.deadline);
  if (awaited && is_interrupted_ && !transition.succeeded())
    return failure(EINTR, "{}", is_shutting_down() ? "the container is shutting down" : "interrupted");
  if (awaited) return &transition;
  transition.interrupt(awaited.failed_with(EINTR) ? options_.on_signal : Interruption::leave);
  return awaited.error();
}

Result<> Worker::reload(const Selection& selection, const std::function<void(size_t, const std::string&)>& on_end) {
  std::list<std::unique_ptr<Job>> jobs;
  for (size_t service = 0; service < selection.size(); ++service) {
    if (!selection[service]) continue;
    jobs.emplace_back(make_reload_job(*context_, service))->run([&, service](const Job::Outcome& outcome) {
      on_end(service, outcome.problem);
    });
  }
  const auto is_over = [&] {
    jobs.remove_if([](const auto& job) { return job->is_finished(); });
    return jobs.empty();
  };
  auto awaited = await(
      is_over, [&] { return jobs.front()->activity(); }, options_.deadline);
  // A reload has no outcome to record, so one that nobody waits for is ended.
  for (const auto& job : jobs) job->interrupt(Interruption::shutdown);
  while (!is_over()) loop_.turn();
  return awaited;
}

void Worker::linger(FdView answer, int code) {
  if (!transition_) return;
  transition_->advance();
  if (transition_->over()) return;
  if (!is_shutting_down())
    report::warning("no longer waiting for {}; it runs on, and senary status will show the outcome",
                    transition_->activity());
  context_->live.unlock();
  best_effort(write_all(answer, std::string(1, static_cast<char>(code)), "to the command"));
  for (; !transition_->over(); transition_->advance()) loop_.turn();
}

}  // namespace senary::rc
