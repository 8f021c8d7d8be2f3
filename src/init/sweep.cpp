#include "senary/init/sweep.hpp"

#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <set>

#include "senary/account/acting_as.hpp"
#include "senary/account/privileges.hpp"
#include "senary/sys/child.hpp"

namespace senary::init {
namespace {

constexpr int most_freezing_rounds = 16;

}  // namespace

Result<std::vector<ProcessInfo>> Sweep::targets() const {
  auto processes = TRY(list_processes());
  if (getpid() != 1) processes = descendants_among(processes);
  const auto is_spared = [&](pid_t pid) { return std::find(spared_.begin(), spared_.end(), pid) != spared_.end(); };
  std::erase_if(processes, [&](const ProcessInfo& one) {
    return one.inert || one.pid == getpid() || is_spared(one.pid) || is_spared(one.parent);
  });
  return processes;
}

void Sweep::signal(int number) const {
  const auto signal_everyone = [&] {
    kill(-1, number);
    kill(-1, SIGCONT);
  };
  // Without CAP_KILL, root's kill(-1) would silently skip other users.
  if (getpid() == 1 && spared_.empty() && (geteuid() != 0 || can_signal_anyone())) return signal_everyone();
  // Everything is stopped first, so that nothing forks a child that the listing has missed.
  std::set<pid_t> frozen;
  for (int round = 0; round < most_freezing_rounds; ++round) {
    const auto found = targets();
    if (!found && getpid() == 1) return signal_everyone();
    if (!found) return best_effort(send_signal(-command_group_, number));
    const size_t before = frozen.size();
    for (const auto& process : *found) {
      if (frozen.insert(process.pid).second) best_effort(send_signal(process.pid, SIGSTOP));
    }
    if (frozen.size() == before) break;
  }
  for (const pid_t pid : frozen) best_effort(send_signal(pid, number));
  // Children usually have the higher pids, and a shell should not find its job stopped.
  for (auto pid = frozen.rbegin(); number != SIGKILL && pid != frozen.rend(); ++pid)
    best_effort(send_signal(*pid, SIGCONT));
}

std::vector<ProcessInfo> Sweep::remaining() const {
  if (getpid() != 1 && !has_child()) return {};
  auto found = targets();
  if (!found) return std::vector<ProcessInfo>(has_child() ? 1 : 0);
  std::erase_if(*found, [](const ProcessInfo& one) { return !send_signal(one.pid, 0); });
  return *found;
}

}  // namespace senary::init
