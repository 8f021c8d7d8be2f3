#include "senary/commands/service_options.hpp"

#include "senary/operations/overview.hpp"

namespace senary::commands {

Result<int> run_switch(const Invocation& call, operations::Action action) {
  const Instant deadline = deadline_after(TRY(call.duration("timeout", 60s)));
  auto list = TRY(operations::ServiceList::open(call.value("scandir")));
  const auto entries = TRY(list.find_all(call.operands));
  return switch_services(list, entries, action, deadline, [&]() -> Result<> {
    operations::Overview overview(list);
    for (const auto& entry : entries) {
      const control::Condition found = overview.row_of(entry).condition;
      TRY(print(text("{} is {}{}\n", printable(entry.name), name_of(found.state),
                     found.pid != 0 ? text(" (pid {})", found.pid) : "")));
    }
    return {};
  });
}

}  // namespace senary::commands
