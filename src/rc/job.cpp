#include "senary/rc/job.hpp"

#include "senary/account/acting_as.hpp"
#include "senary/sys/report.hpp"

namespace senary::rc {

namespace {

constexpr Millis retry_interval = 20ms;
constexpr Millis shortage_patience = 1s;

size_t running_processes = 0;
/// Set by the first failure since a Process last ended.
constinit Instant give_up_at = never;

}  // namespace

bool Retry::after(const Error& error) {
  if (!is_transient(error.code)) return false;
  give_up_at = std::min(give_up_at, now() + shortage_patience);
  if (running_processes == 0 && now() >= give_up_at) return false;
  timer_.set(now() + retry_interval);
  return true;
}

Process::~Process() {
  if (pid_ != 0) --running_processes;
  loop_.forget(pid_);
}

Result<> Process::start(SpawnRequest request, std::function<void(int wait_status)> on_exit) {
  request.grouping = Grouping::own_session;
  request.options.shell_fallback = true;
  pid_ = TRY(spawn(request));
  ++running_processes;
  loop_.expect(pid_, [this, on_exit = std::move(on_exit)](int wait_status) {
    pid_ = 0;
    --running_processes;
    give_up_at = never;
    on_exit(wait_status);
  });
  return {};
}

void Process::signal(int number) const {
  if (pid_ == 0) return;
  if (const auto sent = send_signal(-pid_, number); !sent.failed_with(ESRCH)) report::check(sent);
}

int wait_status_of(const Error& spawn_failure) { return exec_failure_code(spawn_failure.code) << 8; }

}  // namespace senary::rc
