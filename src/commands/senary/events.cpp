#include "senary/cli/json.hpp"
#include "senary/commands/catalog.hpp"
#include "senary/commands/service_options.hpp"
#include "senary/operations/following.hpp"

namespace senary::commands {
namespace {

using control::Event;

constexpr auto options = std::to_array<Option>({
    {0, "json", nullptr, "Print a JSON object a line"},
    scandir_option,
});

std::string as_json(const std::string& name, const Event& event) {
  return JsonObject()
      .string("time", json_time(event.time))
      .string("name", name)
      .string("event", name_of(event.kind))
      .number("pid", event.pid != 0 ? std::optional(event.pid) : std::nullopt)
      .number("exit", event.exit)
      .line();
}

std::string as_text(const std::string& name, const Event& event) {
  std::string line = text("{} {:6} {}", json_time(event.time), name_of(event.kind), printable(name));
  if (event.pid != 0) line += text(" pid={}", event.pid);
  if (event.exit) line += text(" exit={}", *event.exit);
  if (event.kind == Event::Kind::missed) line += " (the output was not read in time)";
  return line + '\n';
}

}  // namespace

constinit const Command senary_events{
    .name = "senary events",
    .group = services_group,
    .summary = "Follow starts, deaths and failures as they happen",
    .operands = "[NAME]...",
    .most_operands = unlimited,
    .completes = Completes::services,
    .options = options,
    .details =
        "The events are up, ready, died, down and failed; the last two come only if no restart follows.\n"
        "job-start and job-end are the runs of a scheduled job.\n"
        "missed says that some were lost because the output was not read.",
    .run = [](const Invocation& call) -> Result<int> {
      TRY(operations::follow_events(call.value("scandir"), call.operands, call.has("json") ? as_json : as_text));
      return 0;
    },
};

}  // namespace senary::commands
