#include "senary/rc/worker.hpp"

#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>

#include "senary/sys/spawn.hpp"

namespace senary::rc {
namespace {

/// What the worker gets when the command dies.
constexpr int orphaned_signal = SIGHUP;
constexpr Millis lock_retry = 1ms;
constexpr Millis reload_retry = 10ms;
/// It may hold the lock while it writes a message.
constexpr Millis message_timeout = 1s;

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

int Worker::run(const Options& options, const std::function<int(Worker&)>& work) {
  signal(SIGCHLD, SIG_DFL);
  block_signals({SIGINT, SIGTERM});
  const pid_t command = getpid();
  const pid_t session = getsid(0);
  Pipe answer = make_pipe().ignoring_error();
  const pid_t pid = answer.read ? fork() : -1;
  if (pid > 0) {
    answer.write.reset();
    const auto code = attend(pid, answer.read, !options.outlives_signals);
    return code ? *code : shell_exit_code(wait_for_child(pid));
  }
  if (pid == 0) detach_from(command);
  unblock_all_signals();
  Worker worker(options, session > 0 ? session : -1);
  const int code = work(worker);
  worker.linger(answer.write, code);
  return code;
}

Result<> Worker::open(Live* live) {
  block_signals({SIGPIPE});
  raise_descriptor_limit();
  TRY(loop_.open({SIGCHLD, SIGINT, SIGTERM, orphaned_signal},
                 [this](const ReceivedSignal& signal) { on_signal(signal.number); }));
  if (live == nullptr) return {};
  report::never_block(message_timeout);
  Environment environment = TRY(live->environment());
  context_.emplace(Context{.loop = loop_, .live = *live, .environment = std::move(environment)});
  context_->attended = options_.attended;
  context_->caller = caller_;
  context_->relay = &(relay_ = Relay::open(true));
  return {};
}

void Worker::on_signal(int number) {
  if (number == SIGCHLD || (number == orphaned_signal && options_.outlives_command)) return;
  is_interrupted_ = true;
  // The freeze cannot wait for the end of this turn, in which a death could start the next step.
  for (Transition& transition : transitions_) transition.freeze();
}

Result<> Worker::await(const Condition& is_done, const std::function<std::string()>& activity, Instant deadline) {
  while (!is_done()) {
    if (is_interrupted_) return failure(EINTR, "interrupted while waiting for {}", activity());
    if (now() >= deadline) return failure(ETIMEDOUT, "timed out waiting for {}", activity());
    if (context_) context_->live.unlock();
    loop_.turn(deadline);
  }
  return {};
}

Result<> Worker::lock() {
  Result<> locked;
  Timer retry(loop_, [] {});
  const auto is_done = [&] {
    retry.set(now() + lock_retry);
    return !(locked = context_->live.lock()).failed_with(EBUSY);
  };
  TRY(await(
      is_done, [] { return "another command to finish planning"; }, options_.deadline));
  TRY(locked);
  if (is_shutting_down()) return failure(ECANCELED, "the container is shutting down");
  return is_interrupted_ ? failure(EINTR, "interrupted") : Result<>();
}

bool Worker::lock_to_leave() {
  for (const Instant deadline = now() + 1s; now() < deadline; sleep_until(now() + lock_retry)) {
    if (const auto locked = context_->live.lock(); !locked.failed_with(EBUSY)) return static_cast<bool>(locked);
  }
  return false;
}

Result<const Transition*> Worker::move(const Selection& goals, Direction direction, const Condition& is_obsolete) {
  Transition& transition = transitions_.emplace_back(*context_, goals, direction);
  const auto awaited = await([&] { return transition.over() || (is_obsolete && is_obsolete()); },
                             [&] { return transition.activity(); }, options_.deadline);
  const bool has_arrived = awaited || (awaited.failed_with(ETIMEDOUT) && transition.is_settled());
  if (!transition.over()) {
    transition.interrupt(awaited.failed_with(EINTR) ? options_.on_signal : Interruption::leave);
    if (lock_to_leave()) transition.advance();
  }
  if (transition.succeeded()) return &transition;
  if (is_shutting_down() && transition.failures().empty()) return failure(EINTR, "the container is shutting down");
  if (!has_arrived) return awaited.error();
  if (is_interrupted_) return failure(EINTR, "interrupted");
  return &transition;
}

Result<> Worker::reload(const Strings& names,
                        const std::function<void(const std::string&, const std::string&)>& on_end) {
  Live& live = context_->live;
  Selection chosen;
  std::optional<size_t> busy;
  // Each oneshot is claimed, so that its `down` waits for its `reload`.
  do {
    if (busy) live.unlock();
    if (busy) loop_.turn(now() + reload_retry);
    if (busy && now() >= deadline()) return failure(ETIMEDOUT, "timed out waiting for an earlier command to finish");
    TRY(lock());
    chosen = TRY(live.graph().select(names));
    busy.reset();
    for (size_t service = 0; service < chosen.size(); ++service) {
      if (chosen[service] && !live.graph().services[service].is_longrun() && live.record(service).is_busy())
        busy = service;
    }
  } while (busy);
  std::map<std::string, std::unique_ptr<Job>> jobs;
  for (size_t service = 0; service < chosen.size(); ++service) {
    const Node& node = live.graph().services[service];
    if (chosen[service] && !node.is_longrun()) live.edit(service).mover = live.ticket();
    if (chosen[service]) (jobs[node.name()] = make_job(*context_, node, Task::reload))->run([] {});
  }
  live.unlock();
  const auto is_over = [&] {
    std::erase_if(jobs, [&](const auto& one) {
      if (one.second->outcome()) on_end(one.first, one.second->outcome()->problem);
      return one.second->outcome().has_value();
    });
    return jobs.empty();
  };
  auto awaited = await(
      is_over, [&] { return jobs.begin()->second->activity(); }, options_.deadline);
  // A reload has no outcome to record, so one that nobody waits for is ended.
  for (const auto& [name, job] : jobs) job->interrupt(Interruption::end);
  while (!is_over()) loop_.turn();
  return awaited;
}

void Worker::linger(FdView answer, int code) {
  const auto is_over = [](const Transition& transition) { return transition.over(); };
  if (!context_) return;
  context_->live.unlock_as_s6_rc();
  context_->live.unlock();
  if (std::all_of(transitions_.begin(), transitions_.end(), is_over)) return;
  if (lock_to_leave()) context_->live.withdraw();
  context_->live.unlock();
  for (const Transition& transition : transitions_) {
    if (!transition.over() && !is_shutting_down())
      report::warning("no longer waiting for {}; it runs on, and senary status will show the outcome",
                      transition.activity());
  }
  best_effort(write_all(answer, std::string(1, static_cast<char>(code)), "to the command"));
  while (!std::all_of(transitions_.begin(), transitions_.end(), is_over)) loop_.turn();
}

}  // namespace senary::rc
