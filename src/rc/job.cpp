#include "senary/rc/job.hpp"

#include "senary/account/acting_as.hpp"
#include "senary/sys/report.hpp"

namespace senary::rc {

Result<> Process::start(SpawnRequest request, std::function<void(int wait_status)> on_exit) {
  request.grouping = Grouping::own_session;
  request.options.shell_fallback = true;
  pid_ = TRY(spawn(request));
  loop_.expect(pid_, [this, on_exit = std::move(on_exit)](int wait_status) {
    pid_ = 0;
    on_exit(wait_status);
  });
  return {};
}

void Process::signal(int number) const {
  if (pid_ == 0) return;
  if (const auto sent = send_signal(-pid_, number); !sent.failed_with(ESRCH)) report::check(sent);
}

int wait_status_of(const Error& spawn_failure) { return (spawn_failure.code == ENOENT ? 127 : 126) << 8; }

}  // namespace senary::rc
