#include "senary/commands/service_options.hpp"

#include "senary/operations/overview.hpp"

namespace senary::commands {

Result<Instant> deadline_of(const Invocation& call) { return deadline_after(TRY(call.duration("timeout", 60s))); }

Result<int> run_switch(const Invocation& call, const rc::Request& request) {
  const Instant deadline = TRY(deadline_of(call));
  auto list = TRY(operations::ServiceList::open(call.value("scandir")));
  return switch_services(list, call.operands, request, deadline, [&](const auto& entries) -> Result<> {
    operations::Overview overview(list);
    for (const auto& entry : entries) {
      const control::Diagnosis found = overview.row_of(entry).diagnosis;
      TRY(print(text("{} is {}{}\n", printable(entry.name), name_of(found.state),
                     found.pid != 0 ? text(" (pid {})", found.pid) : "")));
    }
    return {};
  });
}

}  // namespace senary::commands
