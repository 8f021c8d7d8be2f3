#include "senary/rc/process.hpp"

#include <unistd.h>

#include "senary/account/acting_as.hpp"
#include "senary/container/run_guard.hpp"
#include "senary/sys/report.hpp"

namespace senary::rc {

namespace {

constexpr Millis retry_interval = 20ms;
constexpr Millis shortage_timeout = 1s;
constexpr Millis wait_after_kill = 1s;
constexpr Millis output_timeout = 1s;

size_t running_processes = 0;
/// Set by the first failure since a Process last ended.
constinit Instant give_up_at = never;

}  // namespace

bool Retry::after(const Error& error) {
  if (!is_transient(error.code)) return false;
  give_up_at = std::min(give_up_at, now() + shortage_timeout);
  if (running_processes == 0 && now() >= give_up_at) return false;
  timer_.set(now() + retry_interval);
  return true;
}

Process::Process(EventLoop& loop)
    : loop_(loop), timer_(loop, [this] { watch_group(); }), output_timer_(loop, [this] { await_output(); }) {}

Process::~Process() {
  if (pid_ != 0) --running_processes;
  loop_.forget(pid_);
}

Result<> Process::start(SpawnRequest request, std::function<void(int wait_status)> on_exit, const Relay* relay,
                        const std::string& label) {
  request.grouping = Grouping::own_session;
  request.options.shell_fallback = true;
  TRY(run_guard::restore());
  if (relay != nullptr) output_.emplace(loop_, *relay, label, request);
  const auto spawned = spawn(request);
  if (output_) output_->close_writers();
  pid_ = TRY(spawned);
  ++running_processes;
  on_exit_ = std::move(on_exit);
  loop_.expect(pid_, [this](int wait_status) {
    wait_status_ = wait_status;
    if (kill_at_ == never && !output_) return conclude();
    if (kill_at_ == never) return output_timer_.set(ended_at_ = now());
    rest_.emplace(pid_);
    // The leader is still a zombie here, and counts as a member of its group until the next turn.
    timer_.set(now());
  });
  return {};
}

void Process::terminate(Millis grace) {
  is_hurried_ = pid_ != 0;
  if (pid_ == 0 || ended_at_ != never) return;
  if (kill_at_ == never && grace > 0ms) {
    signal(SIGTERM);
    signal(SIGCONT);
  }
  kill_at_ = std::min<Instant>(kill_at_, now() + grace);
  timer_.set(now());
}

void Process::signal(int number) const {
  if (const auto sent = send_signal(-pid_, number); !sent.failed_with(ESRCH)) report::check(sent);
}

void Process::watch_group() {
  const Instant last_look = kill_at_ + wait_after_kill;
  if ((rest_ && rest_->has_ended()) || (is_killed_ && now() >= last_look)) return conclude();
  if (now() >= kill_at_ && !std::exchange(is_killed_, true)) signal(SIGKILL);
  timer_.set(std::min(rest_ ? rest_->next_look() : never, is_killed_ ? last_look : kill_at_));
}

void Process::await_output() {
  // A command that wrote there itself would have waited for the reader too.
  if (!is_hurried_ && output_->is_echoing_the_rest()) ended_at_ = now();
  const Duration waited = now() - ended_at_;
  if (waited >= output_timeout || output_->is_passed_on()) return conclude();
  output_timer_.set(now() + std::max<Duration>(waited / 4, 1ms));
}

void Process::conclude() {
  output_.reset();
  loop_.forget(std::exchange(pid_, 0));
  --running_processes;
  give_up_at = kill_at_ = ended_at_ = never;
  is_killed_ = is_hurried_ = false;
  rest_.reset();
  timer_.set(never);
  report::check(run_guard::checkpoint());
  std::exchange(on_exit_, nullptr)(std::exchange(wait_status_, std::nullopt).value_or(SIGKILL));
}

}  // namespace senary::rc
