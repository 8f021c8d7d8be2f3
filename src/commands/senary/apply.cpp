#include <unistd.h>

#include "senary/cli/json.hpp"
#include "senary/cli/table.hpp"
#include "senary/commands/catalog.hpp"
#include "senary/commands/service_options.hpp"
#include "senary/commands/status_table.hpp"
#include "senary/operations/applying.hpp"

namespace senary::commands {
namespace {

constexpr auto options = std::to_array<Option>({
    {'n', "dry-run", nullptr, "Only print the plan"},
    {0, "json", nullptr, "Print it as a JSON array"},
    timeout_option,
});

std::string format_plan(const rc::Plan& plan, bool as_json) {
  std::vector<JsonObject> objects;
  std::vector<Strings> rows;
  for (const auto& [action, name, reason] : plan.changes) {
    if (as_json) objects.emplace_back().string("name", name).string("action", name_of(action)).string("reason", reason);
    if (!as_json) rows.push_back({name_of(action), name, reason});
  }
  if (as_json) return json_array(objects);
  return rows.empty() ? "Nothing to do.\n" : format_table(rows, Screen::of_stdout().widest_name(36));
}

Result<int> run(const Invocation& call) {
  return operations::apply_definitions(call.has("dry-run"), TRY(deadline_of(call)), [&](const rc::Plan& plan) {
    auto printed = print(format_plan(plan, call.has("json")));
    // What oneshots print must not follow the document.
    if (call.has("json")) dup2(STDERR_FILENO, STDOUT_FILENO);
    return printed;
  });
}

}  // namespace

constinit const Command senary_apply{
    .name = "senary apply",
    .group = services_group,
    .summary = "Bring the running services in line with s6-rc.d",
    .options = options,
    .details =
        "Removed services stop, new ones start, and changed ones restart with the longruns that depend on\n"
        "them. What was stopped by hand stays stopped. Bad definitions change nothing.",
    .run = run,
};

}  // namespace senary::commands
