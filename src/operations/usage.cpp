#include "senary/operations/usage.hpp"

#include <unistd.h>

#include <map>

namespace senary::operations {

void measure_usage(std::vector<Row>& rows) {
  const auto processes = list_processes().ignoring_error();
  const auto page_size = static_cast<uint64_t>(getpagesize());
  std::map<pid_t, std::optional<Usage>> by_leader;
  for (const Row& row : rows) {
    if (row.diagnosis.pid != 0) by_leader[row.diagnosis.pid];
  }
  // Each process is either in the session of a service, or filed under its parent.
  std::multimap<pid_t, const ProcessInfo*> children;
  std::vector<std::pair<const ProcessInfo*, pid_t>> pending;
  for (const ProcessInfo& process : processes) {
    if (by_leader.contains(process.session)) {
      pending.emplace_back(&process, process.session);
    } else {
      children.emplace(process.parent, &process);
    }
  }
  while (!pending.empty()) {
    const auto [process, leader] = pending.back();
    pending.pop_back();
    std::optional<Usage>& usage = by_leader[leader];
    if (!usage) usage.emplace();
    usage->cpu_time += from_ticks(process->cpu_ticks);
    usage->resident_bytes += page_size * process->resident_pages;
    while (auto child = children.extract(process->pid)) pending.emplace_back(child.mapped(), leader);
  }
  for (Row& row : rows) row.usage = by_leader[row.diagnosis.pid];
}

}  // namespace senary::operations
