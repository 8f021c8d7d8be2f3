#include "senary/commands/service_options.hpp"

#include "senary/operations/condition.hpp"

namespace senary::commands {

Result<int> run_switch(const Invocation& call, operations::Action action) {
  const Instant deadline = deadline_after(TRY(call.duration("timeout", 60s)));
  auto roster = TRY(operations::Roster::open(call.value("scandir")));
  const auto subjects = TRY(roster.find_all(call.operands));
  if (!TRY(switch_services(roster, subjects, action, deadline))) return 1;
  for (const auto& subject : subjects) {
    const operations::Condition found = examine(roster, subject);
    TRY(print(text("{} is {}{}\n", printable(subject.name), name_of(found.state),
                   found.pid != 0 ? text(" (pid {})", found.pid) : "")));
  }
  return 0;
}

}  // namespace senary::commands
