#include "senary/cli/json.hpp"
#include "senary/commands/catalog.hpp"
#include "senary/commands/service_options.hpp"
#include "senary/commands/status_table.hpp"
#include "senary/operations/logs.hpp"

namespace senary::commands {
namespace {

using operations::Condition;

constexpr auto options = std::to_array<Option>({
    {0, "json", nullptr, "Print a JSON array"},
    scandir_option,
});

constexpr size_t tail_lines = 5;

std::string to_json(const std::vector<Condition>& conditions) {
  Strings objects;
  for (const Condition& one : conditions) {
    objects.push_back(
        text(R"({{"name": {}, "state": "{}", "pid": {}, "ready": {}, "seconds": {}, "restarts": {}, "last_exit": {}}})",
             json_string(one.name), name_of(one.state), one.pid != 0 ? text("{}", one.pid) : "null", one.ready,
             whole_seconds(one.age), one.restarts, one.last_exit ? text("{}", *one.last_exit) : "null"));
  }
  return json_array(objects);
}

/// What a service wrote last usually says why it failed. The overview quotes one line; a named service gets several.
std::string add_log_lines(const operations::Roster& roster, std::vector<Condition>& conditions, bool named) {
  std::string tails;
  for (Condition& one : conditions) {
    const auto subject = one.unwell && one.last_exit ? roster.find(one.name) : Error();
    const Strings lines = subject ? recent_lines(*subject, named ? tail_lines : 1) : Strings();
    if (lines.empty()) continue;
    if (!named) one.note += "; last output: " + quote(lines.back());
    if (named) tails += text("\nThe end of the log of {}:\n", printable(one.name));
    for (const auto& line : named ? lines : Strings()) tails += text("  {}\n", printable(line));
  }
  return tails;
}

Result<int> run(const Invocation& call) {
  const auto roster = TRY(operations::Roster::open(call.value("scandir")));
  std::vector<Condition> conditions;
  if (call.operands.empty()) conditions = TRY(examine_all(roster));
  int code = 0;
  for (const auto& name : call.operands) {
    const auto subjects = roster.find_all({name});
    if (!subjects) code = fail(1, subjects.error());
    for (size_t index = 0; subjects && index < subjects->size(); ++index)
      conditions.push_back(examine(roster, (*subjects)[index]));
  }
  if (call.has("json")) {
    TRY(print(to_json(conditions)));
  } else if (!conditions.empty() || code == 0) {
    const std::string tails = add_log_lines(roster, conditions, !call.operands.empty());
    TRY(print(format_conditions(conditions, Screen::of_stdout()) + tails));
  }
  return code;
}

}  // namespace

constinit const Command senary_status{
    .name = "senary status",
    .group = services_group,
    .summary = "Show how each service is doing, and why",
    .operands = "[NAME]...",
    .most_operands = unlimited,
    .completes = Completes::services,
    .options = options,
    .details =
        "States: up, starting, stopping, backoff (waiting to restart), down, failed, skipped,\n"
        "done (a oneshot) and unsupervised. NAME is a service, a bundle or a path.",
    .run = run,
};

}  // namespace senary::commands
