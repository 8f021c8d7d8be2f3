#include "senary/init/helper.hpp"

#include "senary/account/acting_as.hpp"
#include "senary/sys/report.hpp"

namespace senary::init {
namespace {

constexpr Millis restart_delay = 1s;

}  // namespace

Helper::Helper(EventLoop& loop, std::string name, SpawnRequest request, Callback on_start)
    : loop_(loop),
      name_(std::move(name)),
      request_(std::move(request)),
      on_start_(std::move(on_start)),
      timer_(loop, [this] { restart(); }) {
  request_.grouping = Grouping::own_session;
}

Result<> Helper::start() {
  pid_ = TRY(spawn(request_));
  loop_.expect(pid_, [this, started_at = now()](int wait_status) {
    pid_ = 0;
    if (!restarts_) return;
    report::warning("the {} has ended with {}; restarting it", name_, describe_exit(wait_status));
    timer_.set(std::max(now(), started_at + restart_delay));
  });
  if (on_start_) on_start_();
  return {};
}

void Helper::restart() {
  if (!report::check(start())) timer_.set(now() + restart_delay);
}

void Helper::expect_exit() {
  if (!std::exchange(restarts_, false)) return;
  timer_.set(never);
  // What was written while it was away is still to be read.
  if (pid_ == 0) best_effort(start());
}

void Helper::await_exit(Instant deadline) {
  const auto turn = [this](Instant until) {
    loop_.turn(until);
    return pid_ != 0;
  };
  if (pid_ != 0 && !await_child(pid_, deadline, turn) && pid_ != 0) best_effort(send_signal(pid_, SIGKILL));
  loop_.forget(std::exchange(pid_, 0));
}

}  // namespace senary::init
